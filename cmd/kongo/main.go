package main

import (
	"context"
	"os"

	"github.com/alecthomas/kong"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/app/otlp"
	"github.com/headwater/headwater/cmd/kongo/internal/demo"
	"github.com/headwater/headwater/handlers/kongo"
	"github.com/headwater/headwater/handlers/kongo/simulator"
	"github.com/headwater/headwater/internal/devkit/flags"
)

type commands struct {
	Check    checkCommand    `cmd:"" help:"Run one replica of the checkers."`
	Simulate simulateCommand `cmd:"" help:"Produce the events of a seeded world, then exit."`
	Demo     demoCommand     `cmd:"" help:"Scale, kill and restart replicas under load, then verify their output."`
}

func main() {
	flags.Main[commands]("kongo", "Flags unsafe handling of goods in warehouses and on trucks.", kong.WithHyphenPrefixedParameters(true))
}

type checkCommand struct{}

func (checkCommand) Run() error {
	app.Run(app.OwnArguments(), kongo.Module, otlp.Module)
	return nil
}

type simulateCommand struct {
	Warehouses int     `default:"100" help:"Number of warehouses."`
	Trucks     int     `default:"200" help:"Number of trucks."`
	Goods      int     `default:"10000" help:"Number of tagged goods."`
	Rounds     int     `default:"10" help:"Simulated hours. In each, every truck makes a trip and every sensor reports."`
	Seed       int64   `default:"1" help:"The same seed and sizes give the same events."`
	Rate       float64 `default:"0" help:"Events a second, or 0 for no limit."`
}

func (c simulateCommand) world() simulator.World {
	return simulator.World{Warehouses: c.Warehouses, Trucks: c.Trucks, Goods: c.Goods, Rounds: c.Rounds, Seed: c.Seed}
}

func (c simulateCommand) Validate() error { return simulator.Validate(c.world(), c.Rate) }

func (c simulateCommand) Run() error {
	// By default the simulator must not take the port of a replica on the same machine.
	var settings map[string]string
	if os.Getenv("HTTP_ADDR") == "" {
		settings = map[string]string{"HTTP_ADDR": "off"}
	}
	app.Run(app.OwnArguments(), simulator.Module(c.world(), c.Rate), app.Env(settings))
	return nil
}

type demoCommand struct {
	Seed int64  `default:"1" help:"The simulator's seed."`
	Rate *int   `help:"Events a second: 5000, or 1000 with --stay."`
	Stay bool   `help:"Stay up, so that you add, stop and kill replicas from the page."`
	Addr string `default:"127.0.0.1:0" placeholder:"HOST:PORT" help:"Where to serve the page. Port 0 is any that is free."`
}

func (c demoCommand) Run() error {
	rate := 5000
	if c.Rate != nil {
		rate = *c.Rate
	} else if c.Stay {
		rate = 1000
	}
	return flags.Demo(func(ctx context.Context, program string) error {
		return demo.Run(ctx, demo.Config{Program: program, Brokers: os.Getenv("KAFKA_BROKERS"), Seed: c.Seed, Rate: rate, Stay: c.Stay, Addr: c.Addr, Out: os.Stdout})
	})
}
