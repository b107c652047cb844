package main

import (
	"context"
	"errors"
	"strings"

	"github.com/headwater/headwater/cmd/headwater/internal/dev"
	"github.com/headwater/headwater/cmd/headwater/internal/display"
)

type devCommand struct {
	Args     []string `arg:"" optional:"" help:"The service's own arguments, after --."`
	Package  string   `default:"." placeholder:"PACKAGE" help:"The service's main package (default: this folder)."`
	Replicas int      `short:"r" default:"1" help:"How many replicas to run."`
	Listen   string   `default:"127.0.0.1:9092" placeholder:"HOST:PORT" help:"The broker's address (default ${default}). Port 0 picks a free one."`
	HTTPPort uint16   `name:"http-port" default:"8080" help:"The first replica's HTTP port on loopback; the others follow. 0 picks free ones."`
	DataDir  string   `type:"path" default:".headwater" placeholder:"DIR" help:"Where topics and commits are kept across restarts (default ${default})."`
}

func (devCommand) Help() string {
	return `Ctrl-C stops the replicas gracefully, and then the broker. Delete the data folder and any headwater.db* to start afresh.

The replicas get your environment without the default cluster's TLS and SASL settings, and with HEADWATER_DEVELOPMENT=true and a PEER_TOKEN. One that you kill is not replaced.

Examples:

  headwater dev --replicas 3
  headwater dev --package ./cmd/kongo -- check`
}

func (c devCommand) Validate() error {
	if c.Replicas < 1 || c.Replicas > 100 {
		return errors.New("--replicas: want 1 to 100")
	}
	return nil
}

func (c devCommand) Run(ctx context.Context, screen *display.Screen) error {
	return dev.Run(ctx, dev.Config{
		Package: c.Package, Args: c.Args, Replicas: c.Replicas, Listen: c.Listen, DataDir: c.DataDir, HTTPPort: int(c.HTTPPort),
		Report: func(e dev.Event) { report(screen, e) },
	})
}

func report(screen *display.Screen, e dev.Event) {
	display.Result(screen, e, func() {
		switch e.Kind {
		case dev.Building:
			screen.Linef("building the service")
		case dev.Listening:
			screen.Linef("broker listening on %s", e.Address)
		case dev.Started:
			screen.Linef("replica-%d started as process %d", e.Replica, e.PID)
		case dev.Ready:
			screen.Linef("replica-%d is ready at http://%s", e.Replica, e.Address)
		case dev.Logged:
			screen.Linef("replica-%d | %s", e.Replica, strings.ReplaceAll(e.Line, "\t", "  "))
		case dev.Exited:
			screen.Linef("replica-%d exited with code %d", e.Replica, *e.Code)
		}
	})
}
