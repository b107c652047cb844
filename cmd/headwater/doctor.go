package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/cmd/headwater/internal/doctor"
	"github.com/headwater/headwater/cmd/headwater/internal/remote"
)

var errFindings = errors.New("the doctor has findings")

type doctorCommand struct {
	Group  name            `arg:"" help:"The group."`
	From   remote.Position `placeholder:"POSITION" help:"Judge the spread of records from this time or duration before now (default earliest)."`
	Sample uint32          `default:"100000" help:"How many of each topic's latest records to read."`
	connectionFlags
}

func (doctorCommand) Help() string {
	return `It looks for stuck keys, more replicas than partitions, too few keys, empty or hot partitions, a hot key, a key on several partitions, lag near retention and a changelog that is not compacted. It changes nothing, and exits with 3 if it finds any.

Examples:

  headwater doctor billing
  headwater doctor billing --from 1h --json`
}

func (c doctorCommand) Run(ctx context.Context, screen *display.Screen) error {
	cluster, err := c.connect(ctx, screen, c.Group)
	if err != nil {
		return err
	}
	defer cluster.Close()
	report, err := doctor.Examine(ctx, cluster, c.Group.local, doctor.Scope{From: c.From, Sample: int64(c.Sample)})
	if err != nil {
		return err
	}
	display.Result(screen, report, func() {
		for _, f := range report.Findings {
			screen.Linef("%s in %s", f.Check, cmp.Or(f.Topic, report.Group))
			screen.Linef("  Evidence: %s.", f.Evidence)
			screen.Linef("  Remedy:   %s", f.Remedy)
			screen.Linef("")
		}
		for _, skipped := range report.Skipped {
			screen.Linef("Skipped %s.", skipped)
		}
		screen.Linef("%s: %s, with %s, %s and %s read.", report.Group, display.Count(len(report.Findings), "finding"),
			display.Count(report.Members, "replica"), display.Count(report.Partitions, "partition"), display.Count(report.Sampled, "record"))
	})
	if len(report.Findings) > 0 {
		return errFindings
	}
	return nil
}
