package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/cmd/headwater/internal/lag"
	"github.com/headwater/headwater/cmd/headwater/internal/remote"
)

type lagCommand struct {
	Group    name          `arg:"" optional:"" help:"The group. Without it, a line for each group."`
	Watch    bool          `short:"w" help:"Keep measuring, until Ctrl-C."`
	Interval time.Duration `default:"2s" help:"The time over which rates are measured."`
	connectionFlags
}

func (lagCommand) Help() string {
	return `Examples:

  headwater lag
  headwater lag billing --watch
  headwater lag billing --json | jq .lag`
}

func (c lagCommand) Validate() error {
	if c.Interval < 100*time.Millisecond {
		return errors.New("--interval: want at least 100ms")
	}
	return nil
}

func (c lagCommand) Run(ctx context.Context, screen *display.Screen) error {
	cluster, err := c.connect(ctx, screen, c.Group)
	if err != nil {
		return err
	}
	defer cluster.Close()
	latest := map[string]*lag.Report{}
	if _, err := c.measure(ctx, cluster, latest); err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
		case <-time.After(c.Interval):
		}
		reports, err := c.measure(ctx, cluster, latest)
		if err == nil {
			c.show(screen, reports)
		}
		if !c.Watch {
			return err
		} else if ctx.Err() != nil {
			return nil
		} else if err != nil {
			// Trouble is when a watch is wanted most.
			complain(screen, err)
		}
	}
}

// measure updates latest, from which the rates are taken.
func (c lagCommand) measure(ctx context.Context, cluster *remote.Cluster, latest map[string]*lag.Report) (reports []*lag.Report, err error) {
	groups, all := []string{c.Group.local}, c.Group.local == ""
	if all {
		if groups, err = cluster.Groups(ctx); err != nil {
			return nil, err
		}
	}
	for i, group := range groups {
		report, err := lag.Measure(ctx, cluster, group, latest[group])
		if all && errors.Is(err, remote.ErrNoGroup) {
			continue
		} else if err != nil {
			return nil, err
		}
		if reports = append(reports, report); all && !c.Watch {
			cluster.Progress("measuring groups", int64(i+1), int64(len(groups)))
		}
	}
	clear(latest)
	for _, report := range reports {
		latest[report.Group] = report
	}
	return reports, nil
}

func (c lagCommand) show(screen *display.Screen, reports []*lag.Report) {
	if c.Watch {
		screen.Clear()
	}
	const paceColumns = ",LAG,IN/S,OUT/S,CATCH-UP"
	groups := [][]string{strings.Split("GROUP,REPLICAS"+paceColumns, ",")}
	partitions := [][]string{strings.Split("TOPIC,PARTITION,OWNER,COMMIT,END"+paceColumns, ",")}
	for _, r := range reports {
		display.Result(screen, r, func() {
			groups = append(groups, paceRow(r.Pace, r.Group, strconv.Itoa(r.Members)))
			for _, p := range r.Partitions {
				partitions = append(partitions, paceRow(p.Pace, p.Topic, fmt.Sprint(p.Partition), orDash(p.Owner), orDash(p.Commit), fmt.Sprint(p.End)))
			}
		})
	}
	if screen.JSON {
		return
	}
	if screen.Table(groups); c.Group.local != "" {
		screen.Linef("")
		screen.Table(partitions)
	}
}

func paceRow(p lag.Pace, first ...string) []string {
	catchUp := "not gaining"
	if p.Unknown != "" {
		catchUp = "unknown: " + p.Unknown
	} else if p.Lag == 0 {
		catchUp = "caught up"
	} else if p.CatchUpSeconds != nil {
		const century = 100 * 365 * 24 * 3600
		catchUp = (time.Duration(min(max(1, *p.CatchUpSeconds), century)) * time.Second).String()
	}
	return append(first, fmt.Sprint(p.Lag), fmt.Sprintf("%.1f", p.ProduceRate), fmt.Sprintf("%.1f", p.ConsumeRate), catchUp)
}

func orDash[T string | int64](value *T) string {
	if value == nil {
		return "-"
	}
	return fmt.Sprint(*value)
}
