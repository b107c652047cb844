package app

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"go.uber.org/fx"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
)

// OwnArguments tells [Run] that the program has read its command line itself, as with cobra or
// kong. One that has called flag.Parse does not need it.
func OwnArguments() fx.Option {
	return fx.Supply(fx.Annotate(true, fx.ResultTags(`group:"headwater.own-arguments"`)))
}

// arguments are those that nothing is known to have read. Only [Run] supplies any.
type arguments []string

func unparsedArguments() arguments {
	if flag.Parsed() {
		return nil
	}
	return os.Args[1:]
}

type commandLine struct {
	fx.In

	Arguments arguments `optional:"true"`
	Own       []bool    `group:"headwater.own-arguments"`
}

// errArguments does not quote them, since one may be a secret.
var errArguments = errors.New("this service takes no arguments, and has not started; --help lists its environment variables. " +
	"A program that reads its own arguments passes app.OwnArguments() to app.Run")

// answerArguments is the first thing that fx runs, so that someone who only asks does not join a group.
func answerArguments(line commandLine, env environment, declared allDeclared) error {
	if len(line.Arguments) == 0 || len(line.Own) > 0 {
		return nil
	}
	switch line.Arguments[0] {
	case "-h", "-help", "--help", "help":
		fmt.Printf("%s is a Kafka service. It takes no arguments, and is configured by the environment variables below.\n"+
			"With HEADWATER_DESCRIBE=topology or HEADWATER_DESCRIBE=access, it prints what it reads and writes, and exits.\n\n", programName())
		if err := declared.service(env.vars(), plan.Naming{}).Settings(os.Stdout); err != nil {
			return err
		}
	case "-version", "--version", "version":
		fmt.Println(programName(), buildVersion())
	default:
		return topology.ConfigError{Err: errArguments}
	}
	return errDescribed
}
