package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/cmd/triangle/internal/demo"
	"github.com/headwater/headwater/handlers/triangle"
	"github.com/headwater/headwater/handlers/triangle/monitor"
	"github.com/headwater/headwater/internal/devkit/flags"
)

type commands struct {
	Run     runCommand     `cmd:"" help:"Run one replica of the smoother and the joiner."`
	Monitor monitorCommand `cmd:"" help:"Send each vertex's position once a second, or replay a span of the past."`
	Demo    demoCommand    `cmd:"" help:"Replay 12 hours with an outage in the middle, check the result and draw it."`
}

func main() {
	flags.Main[commands]("triangle", "Joins three monitors' positions into a triangle's sides, area and strain.", kong.WithHyphenPrefixedParameters(true))
}

type runCommand struct{}

func (runCommand) Run() error {
	app.Run(app.OwnArguments(), triangle.Module)
	return nil
}

type monitorCommand struct {
	From      moment        `default:"now" help:"Where to start: now, a time ago such as 12h, a date, or an RFC 3339 time."`
	For       time.Duration `default:"0" help:"How much to send, such as 2h; 0 has no end."`
	Speed     float64       `default:"0" help:"Seconds of the past to send in one second, or 0 for no limit."`
	Seed      int64         `default:"1" help:"The same seed gives the same position for a vertex and time."`
	Triangles int           `default:"1" help:"Number of triangles."`
	Vertices  []string      `default:"A,B,C" help:"The monitors to run."`
}

func (c monitorCommand) Run() error {
	plan := monitor.Plan{World: monitor.World{Seed: c.Seed, Triangles: c.Triangles}, From: time.Time(c.From), For: c.For, Speed: c.Speed}
	for _, name := range c.Vertices {
		plan.World.Vertices = append(plan.World.Vertices, triangle.Vertex(strings.ToUpper(strings.TrimSpace(name))))
	}
	if err := plan.Validate(); err != nil {
		return err
	}
	// By default the monitors must not take the port of a replica on the same machine.
	app.Run(app.OwnArguments(), monitor.Module(plan), app.Env(map[string]string{"HTTP_ADDR": cmp.Or(os.Getenv("HTTP_ADDR"), "off")}))
	return nil
}

// moment is a time as a flag gives it. One without a zone is in UTC.
type moment time.Time

func (m *moment) UnmarshalText(data []byte) error {
	text := strings.ToLower(strings.TrimSpace(string(data)))
	if ago, err := time.ParseDuration(strings.TrimSuffix(text, " ago")); err == nil || text == "now" {
		*m = moment(time.Now().Add(-ago.Abs()))
		return nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.Parse(layout, strings.Replace(strings.ToUpper(text), " ", "T", 1)); err == nil {
			*m = moment(t)
			return nil
		}
	}
	return fmt.Errorf("%q is not now, a time ago such as 12h, or a time such as 2024-05-04T09:00:00Z", data)
}

type demoCommand struct {
	Out   string `default:"triangle.svg" type:"path" help:"The file to draw in."`
	Hours int    `default:"12" help:"Hours to replay. The outage is a sixth of them."`
	Speed int    `default:"1440" help:"Seconds of stream time in one second."`
	Seed  int64  `default:"1" help:"The monitors' seed."`
}

func (c demoCommand) Run() error {
	return flags.Demo(func(ctx context.Context, program string) error {
		return demo.Run(ctx, demo.Config{Program: program, Picture: c.Out, Hours: c.Hours, Speed: c.Speed, Seed: c.Seed, Out: os.Stdout})
	})
}
