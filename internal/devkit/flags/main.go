package flags

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

// Main is that of an example service. It runs the one of the commands that the arguments name, and exits if that fails.
func Main[Commands any](name, description string, options ...kong.Option) {
	options = append(options, kong.Name(name), RefuseRepeats(), kong.Description(description+" KAFKA_BROKERS names the cluster."))
	cli := kong.Parse(new(Commands), options...)
	cli.FatalIfErrorf(cli.Run())
}

// Demo calls play with this program's path, to start replicas from. A signal or the loss of the terminal ends the context.
func Demo(play func(ctx context.Context, program string) error) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	return play(ctx, program)
}
