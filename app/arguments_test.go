package app_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
)

const parserVariable = "TEST_PARSES_ARGUMENTS_WITH"

func TestMain(m *testing.M) {
	if parser := os.Getenv(parserVariable); parser != "" {
		runAsService(parser)
	}
	harness.Main(m)
}

// runAsService makes the test's own program a service, which says that it has started and ends.
func runAsService(parser string) {
	started := app.Job(func(context.Context) error { _, err := fmt.Println("it started"); return err })
	switch parser {
	case "flag":
		flag.Bool("dry-run", false, "")
		flag.Parse()
	case "library":
		app.Run(started, app.OwnArguments())
	}
	app.Run(started)
}

func TestArgumentsThatNothingReadsDoNotStartTheService(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		parser, args, says string
		code               int
	}{
		{"nothing", "", "it started", 0},
		{"nothing", "--help", "KAFKA_BROKERS", 0},
		{"nothing", "-h", "HEADWATER_DESCRIBE=topology", 0},
		{"nothing", "--version", "app.test", 0},
		{"nothing", "--dry-run", "takes no arguments", 2},
		{"nothing", "migrate --password=hunter2", "takes no arguments", 2},
		{"flag", "--dry-run", "it started", 0},
		{"library", "serve", "it started", 0},
	} {
		p := harness.Start(t, os.Args[0], map[string]string{parserVariable: c.parser, "HTTP_ADDR": "off"}, strings.Fields(c.args)...)
		code, output := p.Wait(), p.Output()
		if code != c.code || !strings.Contains(output, c.says) || strings.Contains(output, "it started") != (c.says == "it started") || strings.Contains(output, "hunter2") {
			t.Errorf("%+v: exit code %d after:\n%s", c, code, output)
		}
	}
}
