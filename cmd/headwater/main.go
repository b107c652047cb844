package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

type commands struct {
	Broker brokerCommand `cmd:"" help:"Run an embedded Kafka broker, for development."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	cli := kong.Parse(&commands{},
		kong.Name("headwater"),
		kong.Description("Tools for Headwater services."),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	cli.FatalIfErrorf(cli.Run())
}
