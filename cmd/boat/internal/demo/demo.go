package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.uber.org/fx"
	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/handlers/boat"
	"github.com/headwater/headwater/handlers/boat/influx"
	"github.com/headwater/headwater/handlers/boat/polar"
	"github.com/headwater/headwater/handlers/boat/reader"
	"github.com/headwater/headwater/handlers/boat/simulator"
	"github.com/headwater/headwater/internal/devkit/broker"
)

// Config says what the demo reads and where it writes.
type Config struct {
	// Log is a file's path. Empty simulates a sail from Seed.
	Log  string
	Seed uint64
	// Day is as for reader.OpenLog.
	Day time.Time
	// Dir gets the polar's files, and is created if need be.
	Dir string
	// Influx also stores the readings, as the INFLUX_ variables say.
	Influx bool
	// Out gets the report.
	Out io.Writer
}

type demo struct {
	Config
	log     *reader.Log
	env     fx.Option
	watcher *watcher
}

// Run plays the demo, and returns nil once the polar is drawn and every reading stored.
func Run(ctx context.Context, config Config) (err error) {
	d := &demo{Config: config}
	if err := d.prepare(); err != nil {
		return err
	}
	embedded, err := broker.Start(broker.Config{})
	if err != nil {
		return err
	}
	defer embedded.Close()
	if d.watcher, err = newWatcher(embedded.Addr()); err != nil {
		return err
	}
	defer d.watcher.close()
	d.env = environment(embedded.Addr())

	service := []fx.Option{d.env, polar.Module}
	if d.Influx {
		service = append(service, influx.Module)
	}
	group, running := errgroup.WithContext(ctx)
	serving, stopServing := context.WithCancel(running)
	group.Go(func() error { return app.RunContext(serving, service...) })
	group.Go(func() error {
		defer stopServing()
		return d.play(running)
	})
	if err = group.Wait(); err != nil && ctx.Err() != nil {
		return fmt.Errorf("demo stopped early: %w", context.Cause(ctx))
	}
	return err
}

// prepare opens the log, after simulating one if there is none.
func (d *demo) prepare() (err error) {
	if d.Log != "" {
		if d.log, err = reader.OpenLog(d.Log, d.Day); err != nil {
			return err
		}
		return os.MkdirAll(d.Dir, 0o777)
	}
	if err := os.MkdirAll(d.Dir, 0o777); err != nil {
		return err
	}
	if d.Log, err = d.save("simulated.log", simulator.Sail{Seed: d.Seed, Duration: 4 * time.Hour}.WriteLog); err != nil {
		return err
	}
	d.log, err = reader.OpenLog(d.Log, d.Day)
	return err
}

// environment hides the user's Kafka settings, which are for another cluster.
func environment(brokers string) fx.Option {
	vars := map[string]string{"HTTP_ADDR": "off", "LOG_FORMAT": "console", "HEADWATER_DESCRIBE": "", "HEADWATER_DEVELOPMENT": "true"}
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "KAFKA_") {
			vars[name] = ""
		}
	}
	vars["KAFKA_BROKERS"] = brokers
	if os.Getenv("LOG_LEVEL") == "" {
		vars["LOG_LEVEL"] = "warn"
	}
	return app.Env(vars)
}

func (d *demo) play(ctx context.Context) error {
	d.say("Reading %s into an embedded Kafka broker\n\n", d.Log)
	var counts reader.Counts
	if err := app.RunContext(ctx, d.env, reader.Module(d.log, &counts)); err != nil {
		return err
	}
	// A service that could not start has cut the reading short.
	if err := ctx.Err(); err != nil {
		return err
	}
	d.say("%s\n%s\n\n", counts.Totals(), d.log)
	if err := d.drawPolar(ctx); err != nil {
		return err
	}
	if !d.Influx {
		d.say("\nSet INFLUX_URL to store the readings in InfluxDB too.\n")
		return nil
	}
	return d.awaitInflux(ctx, counts.Totals().Records())
}

func (d *demo) drawPolar(ctx context.Context) error {
	if err := d.watcher.await(ctx, polar.Group, boat.WindTopic); err != nil {
		return err
	}
	diagram, err := d.watcher.diagram(ctx)
	if err != nil {
		return err
	}
	if diagram.Samples() == 0 {
		d.say("The polar is empty: it needs apparent wind (MWV) and speed through the water (VHW), under sail.\n")
	} else {
		d.say("Boat speed in knots by true wind angle and speed, from %d samples\n\n", diagram.Samples())
		if err := diagram.WriteTable(d.Out); err != nil {
			return err
		}
	}
	d.say("\n")
	for _, file := range polar.Files() {
		path, err := d.save(file.Name, func(w io.Writer) error { return file.Write(diagram, w) })
		if err != nil {
			return err
		}
		d.say("Wrote %s\n", path)
	}
	return nil
}

func (d *demo) awaitInflux(ctx context.Context, records int) error {
	refused := 0
	for group, topic := range map[string]string{influx.WindGroup: boat.WindTopic, influx.SpeedGroup: boat.SpeedTopic, influx.GPSGroup: boat.GPSTopic} {
		if err := d.watcher.await(ctx, group, topic); errors.Is(err, errStalled) {
			return fmt.Errorf("InfluxDB takes no readings; the warnings above say why: %w", err)
		} else if err != nil {
			return err
		}
		if err := d.watcher.read(ctx, topic+"-dlt", func([]byte) { refused++ }); err != nil {
			return err
		}
	}
	if refused > 0 {
		return fmt.Errorf("InfluxDB refused %d of %d readings; the warnings above say why", refused, records)
	}
	d.say("\nStored %d readings in InfluxDB.\n", records)
	return nil
}

func (d *demo) save(name string, write func(io.Writer) error) (path string, err error) {
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return "", err
	}
	path = filepath.Join(d.Dir, name)
	return path, os.WriteFile(path, content.Bytes(), 0o666)
}

func (d *demo) say(format string, args ...any) { _, _ = fmt.Fprintf(d.Out, format, args...) }
