package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	kongcompletion "github.com/jotaen/kong-completion"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/internal/devkit/flags"
)

type commands struct {
	JSON    bool             `help:"Print results as JSON, one object a line."`
	Version kong.VersionFlag `help:"Print the version, and exit."`

	New        newCommand        `cmd:"" help:"Write a new service, with a test, a Dockerfile and chart values."`
	Dev        devCommand        `cmd:"" help:"Run a service's replicas against an embedded broker."`
	Broker     brokerCommand     `cmd:"" help:"Run an embedded Kafka broker, for development."`
	Send       sendCommand       `cmd:"" help:"Write records to a topic."`
	Tail       tailCommand       `cmd:"" help:"Print a topic's records."`
	Lag        lagCommand        `cmd:"" help:"Show who owns each partition, how far behind it is, and for how long."`
	Stuck      stuckCommand      `cmd:"" help:"List the keys that are stuck, and release one."`
	DLT        dltCommand        `cmd:"" name:"dlt" help:"Look at dead letters, and replay or dismiss them."`
	Seek       seekCommand       `cmd:"" help:"Move a stopped group to a time or an offset."`
	Repair     repairCommand     `cmd:"" help:"Have a stopped group write the rows that its database has lost."`
	State      stateCommand      `cmd:"" help:"Look at a group's state, erase a key, or move it to more partitions."`
	Find       findCommand       `cmd:"" help:"List the topics that have a key, and until when."`
	Shadow     shadowCommand     `cmd:"" help:"Compare a new build that runs beside production with it, and clean up after it."`
	Explain    explainCommand    `cmd:"" help:"Run one key's records through a service again, and print what each does."`
	Doctor     doctorCommand     `cmd:"" help:"Check a group for the mistakes that keep it from scaling."`
	Completion completionCommand `cmd:"" help:"Print the script that sets up a shell's completion."`
}

const description = `Tools for Headwater services.

They connect as a service does, by KAFKA_BROKERS, KAFKA_PREFIX and the TLS and SASL variables. Write a topic or group as eu/orders to find it on the cluster that KAFKA_EU_BROKERS names.`

const (
	exitFailed      = 1
	exitUsage       = 2
	exitFindings    = 3
	exitInterrupted = 130
)

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)

	var cli commands
	parser := kong.Must(&cli,
		kong.Name("headwater"),
		flags.RefuseRepeats(),
		kong.Vars{"version": "headwater " + version()},
		kong.Description(description),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 120}),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	kongcompletion.Register(parser)
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	screen := display.New(cli.JSON)
	if err != nil {
		complain(screen, errors.Join(err, errors.New("add --help to see the flags and examples")))
		return exitUsage
	}
	err = command.Run(screen)
	switch err = cmp.Or(screen.Close(), err); {
	case err == nil:
		return 0
	case errors.Is(err, errFindings):
		return exitFindings
	case ctx.Err() != nil:
		complain(screen, errors.Join(errors.New("interrupted"), err))
		return exitInterrupted
	default:
		complain(screen, err)
		return exitFailed
	}
}

func complain(screen *display.Screen, err error) {
	lead := "headwater: "
	for line := range strings.Lines(err.Error()) {
		if line = strings.TrimRight(line, "\r\n"); line != "" {
			screen.Notef("%s%s", lead, strings.ReplaceAll(line, "\t", "  "))
			lead = "  "
		}
	}
}
