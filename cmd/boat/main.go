package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"go.uber.org/fx"
	"go.uber.org/zap"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/cmd/boat/internal/demo"
	"github.com/headwater/headwater/handlers/boat/influx"
	"github.com/headwater/headwater/handlers/boat/polar"
	"github.com/headwater/headwater/handlers/boat/reader"
	"github.com/headwater/headwater/handlers/boat/simulator"
	"github.com/headwater/headwater/internal/devkit/flags"
)

type commands struct {
	Read     readCommand     `cmd:"" help:"Send the readings of an NMEA 0183 log or feed to Kafka."`
	Serve    serveCommand    `cmd:"" help:"Build and serve the polar, and with INFLUX_URL store the readings in InfluxDB."`
	Simulate simulateCommand `cmd:"" help:"Print the log of a simulated sail."`
	Demo     demoCommand     `cmd:"" help:"Draw the polar of a simulated sail or your own log, on a broker of its own."`
}

func main() {
	flags.Main[commands]("boat", "Records a sailing boat's instruments and learns its polar.")
}

func isSet(variable string) bool { return strings.TrimSpace(os.Getenv(variable)) != "" }

func untilSignal() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
}

type dateFlag struct {
	Date time.Time `format:"2006-1-2" placeholder:"YYYY-MM-DD" help:"The day, in UTC, on which a log with no date of its own starts. The default is 2000-01-01."`
}

type readCommand struct {
	Source string `arg:"" help:"A log file, or tcp://HOST:PORT."`
	dateFlag
}

func (c readCommand) Run() error {
	source, err := reader.Open(c.Source, c.Date)
	if err != nil {
		return err
	}
	// By default the reader must not take the port of a service on the same machine.
	settings := map[string]string{}
	if !isSet("HTTP_ADDR") {
		settings["HTTP_ADDR"] = "off"
	}
	ctx, stop := untilSignal()
	defer stop()
	var counts reader.Counts
	err = app.RunContext(ctx, reader.Module(source, &counts), app.Env(settings))
	if totals := counts.Totals(); totals.Lines() > 0 {
		fmt.Printf("%s\n%s\n", totals, source)
	}
	return err
}

type serveCommand struct{}

func (serveCommand) Run() error {
	storage := influx.Module
	if !isSet("INFLUX_URL") {
		storage = fx.Invoke(func(log *zap.Logger) { log.Warn("INFLUX_URL is not set, so readings are not stored") })
	}
	app.Run(app.OwnArguments(), polar.Module, storage)
	return nil
}

type simulateCommand struct {
	Seed     uint64        `default:"1" help:"The same seed and duration give the same log."`
	Duration time.Duration `default:"4h" help:"How long the sail is."`
}

func (c simulateCommand) Run() error {
	if c.Duration <= 0 || c.Duration > 48*time.Hour {
		return errors.New("--duration must be more than 0 and at most 48h")
	}
	return simulator.Sail{Seed: c.Seed, Duration: c.Duration}.WriteLog(os.Stdout)
}

type demoCommand struct {
	Log  string `arg:"" optional:"" help:"A log file, in place of the simulated sail."`
	Out  string `default:"boat-demo" placeholder:"DIR" help:"Where the polar is written. The default is ${default}."`
	Seed uint64 `default:"1" help:"The simulator's seed."`
	dateFlag
}

func (c demoCommand) Run() error {
	ctx, stop := untilSignal()
	defer stop()
	return demo.Run(ctx, demo.Config{Log: c.Log, Day: c.Date, Seed: c.Seed, Dir: c.Out, Influx: isSet("INFLUX_URL"), Out: os.Stdout})
}
