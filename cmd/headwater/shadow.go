package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/cmd/headwater/internal/payload"
	"github.com/headwater/headwater/cmd/headwater/internal/shadows"
	"github.com/headwater/headwater/cmd/headwater/internal/wire"
	"github.com/headwater/headwater/internal/ops/comparison"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
)

type shadowCommand struct {
	List    shadowListCommand    `cmd:"" default:"1" help:"List the shadows on the cluster."`
	Compare shadowCompareCommand `cmd:"" help:"Compare a shadow's output with production's, record by record."`
	Remove  shadowRemoveCommand  `cmd:"" help:"Delete the topics, groups and subjects that a stopped shadow has left."`
}

func (shadowCommand) Help() string {
	return `A shadow is a build of a service that was started with HEADWATER_SHADOW=NAME.

Examples:
  headwater shadow compare v2
  headwater shadow remove v2`
}

// shadowName is NAME or CLUSTER/NAME.
type shadowName struct{ name }

func (n *shadowName) UnmarshalText(text []byte) error {
	return cmp.Or(n.name.UnmarshalText(text), plan.CheckShadow(n.local))
}

type shadowListCommand struct {
	Cluster string `placeholder:"NAME" help:"Look on this named cluster."`
	connectionFlags
}

func (shadowListCommand) Help() string {
	return `Examples:
  headwater shadow list --json`
}

func (c shadowListCommand) Run(ctx context.Context, screen *display.Screen) error {
	cluster, err := c.connect(ctx, screen, name{cluster: c.Cluster})
	if err != nil {
		return err
	}
	defer cluster.Close()
	all, err := shadows.List(ctx, cluster)
	showRows(screen, all, []string{"SHADOW", "TOPICS", "GROUPS", "RUNNING"}, func(s *shadows.Shadow) []string {
		return []string{s.Name, strconv.Itoa(len(s.Topics)), strconv.Itoa(len(s.Groups)), strconv.Itoa(s.Running)}
	})
	if len(all) == 0 && err == nil {
		screen.Notef("There is no shadow.")
	}
	return err
}

type shadowCompareCommand struct {
	Name   shadowName    `arg:"" help:"The shadow."`
	Topic  []string      `placeholder:"TOPIC" help:"Only these outputs (default: all, with retry topics and dead letters). May be repeated."`
	Ignore []string      `sep:"none" placeholder:"PATH" help:"Leave out a path, such as $$.time, $$.items[*].id or headers.sent-at. May be repeated."`
	Show   uint16        `default:"5" help:"How many differences of each topic to print."`
	Wait   time.Duration `default:"2m" help:"The longest wait for the side that is behind."`
	Settle time.Duration `default:"4s" help:"The time that both sides get for their last emits."`
	decodeFlags
	connectionFlags
}

func (shadowCompareCommand) Help() string {
	return `It compares all that both have written since the shadow began, and exits with 3 if any record is different, missing or extra.

Examples:
  headwater shadow compare v2 --ignore '$.decided_at'`
}

func (c shadowCompareCommand) Run(ctx context.Context, screen *display.Screen) error {
	viewer, err := c.viewer(screen)
	if err != nil {
		return err
	}
	cluster, err := c.connect(ctx, screen, c.Name.name)
	if err != nil {
		return err
	}
	defer cluster.Close()
	s, err := shadows.Find(ctx, cluster, c.Name.local)
	if err != nil {
		return err
	}
	options := comparison.Options{Topics: c.Topic, Ignore: c.Ignore, Wait: c.Wait, Settle: c.Settle, Show: int(c.Show), MaxKept: 100_000}
	options.Decode = func(_ string, r *record.Record) (key, value []byte, _ error) {
		seen := viewer.view(r.Topic, wire.ForClient(r))
		return firstOf(seen.KeyJSON, r.Key), firstOf(seen.ValueJSON, r.Value), nil
	}
	results, err := comparison.Shadow{Name: s.Name, Topics: s.Topics, Groups: s.Groups, Naming: cluster.Naming}.Compare(ctx, cluster.ForComparison(), options)
	if err != nil {
		return withFlags(err)
	}
	showRows(screen, results, []string{"TOPIC", "SAME", "DIFFERENT", "MISSING", "EXTRA"}, func(r comparison.Result) []string {
		return []string{r.Topic, strconv.Itoa(r.Same), strconv.Itoa(r.Different), strconv.Itoa(r.Missing), strconv.Itoa(r.Extra)}
	})
	same, differences := 0, 0
	for _, r := range results {
		if same, differences = same+r.Same, differences+r.Different+r.Missing+r.Extra; !screen.JSON {
			showDifferences(screen, r)
		}
	}
	if differences > 0 {
		return errFindings
	} else if same == 0 {
		return errors.New("neither side has written a record since the shadow began, so nothing was compared")
	}
	return nil
}

// withFlags adds what the command can do about a comparison's error.
func withFlags(err error) error {
	switch {
	case errors.Is(err, comparison.ErrPath):
		return fmt.Errorf("--ignore: %w", err)
	case errors.Is(err, comparison.ErrBehind):
		return fmt.Errorf("%w, or raise --wait", err)
	case errors.Is(err, comparison.ErrExpired):
		return fmt.Errorf("%w, or name the other outputs with --topic", err)
	}
	return err
}

func firstOf(decoded, data []byte) []byte {
	if decoded != nil {
		return decoded
	}
	return data
}

func showDifferences(screen *display.Screen, r comparison.Result) {
	const maxPaths = 10
	for _, d := range r.First {
		screen.Linef("")
		screen.Linef("%s in %s: key %.100q, production %s, shadow %s", d.Kind, r.Topic, d.Key, cmp.Or(d.Production, "-"), cmp.Or(d.Shadow, "-"))
		for _, change := range d.Changes[:min(len(d.Changes), maxPaths)] {
			if d.Kind == "different" {
				screen.Linef("  %s: %.200s -> %.200s", change.Path, cmp.Or(change.Before, "absent"), cmp.Or(change.After, "absent"))
			} else {
				screen.Linef("  %s: %.200s", change.Path, change.Before+change.After)
			}
		}
		if more := len(d.Changes) - maxPaths; more > 0 {
			screen.Linef("  and %s more", display.Count(more, "path"))
		}
	}
}

type shadowRemoveCommand struct {
	Name shadowName `arg:"" help:"The shadow, whose replicas must all be stopped."`
	consentFlags
	connectionFlags
}

func (shadowRemoveCommand) Help() string {
	return `Its subjects go too if SCHEMA_REGISTRY_URL is set. Its database and its state directories are yours to delete.

Examples:
  headwater shadow remove v2 --yes`
}

type removal struct {
	*shadows.Shadow
	Subjects []string `json:"subjects"`
	Applied  bool     `json:"applied"`
}

func (c shadowRemoveCommand) Run(ctx context.Context, screen *display.Screen) (err error) {
	cluster, err := c.connect(ctx, screen, c.Name.name)
	if err != nil {
		return err
	}
	defer cluster.Close()
	var r removal
	if r.Shadow, err = shadows.Find(ctx, cluster, c.Name.local); err != nil {
		return err
	}
	registry, err := payload.OpenRegistry()
	if err != nil {
		return err
	} else if r.Subjects, err = registry.SubjectsOfShadow(c.Name.local); err != nil {
		return err
	}
	var lines []string
	for i, names := range [][]string{r.Topics, r.Groups, r.Subjects} {
		if len(names) > 0 {
			lines = append(lines, fmt.Sprintf("These %s of shadow %s are deleted: %s.", []string{"topics", "groups", "subjects"}[i], r.Name, strings.Join(names, ", ")))
		}
	}
	if len(lines) > 0 {
		if r.Applied, err = c.agreed(ctx, screen, lines...); r.Applied {
			if err = r.Remove(ctx, cluster); err == nil {
				err = registry.DeleteSubjects(r.Subjects)
			}
		}
	}
	if err != nil {
		return err
	}
	display.Result(screen, r, func() {
		switch {
		case r.Applied:
			screen.Linef("Removed shadow %s.", r.Name)
		case len(lines) > 0:
			screen.Linef("Dry run: nothing was changed.")
		default:
			screen.Linef("Nothing is left of shadow %s.", r.Name)
		}
	})
	return nil
}
