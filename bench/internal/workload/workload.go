package workload

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/headwater/headwater/bench/internal/result"
	"github.com/headwater/headwater/bench/internal/rig"
)

// Workload is one comparison.
type Workload struct {
	Name       string
	Contenders []rig.Contender
	// maxRuns spares a slow workload whose figures vary little. 0 is no limit.
	maxRuns int
	prepare func(context.Context, *Bench) (sizes, []entry, error)
}

// All lists the workloads in the order in which they run.
var All = []Workload{
	{"dispatch", []rig.Contender{rig.Headwater, rig.HeadwaterFranz, rig.Spring, rig.Watermill, rig.Confluent, rig.Franz}, 0, dispatch},
	{"formats", []rig.Contender{rig.Headwater, rig.HeadwaterFranz, rig.Spring}, 0, formats},
	{"distance", []rig.Contender{rig.Headwater, rig.HeadwaterFranz, rig.Spring}, 0, distance},
	{"wait", []rig.Contender{rig.Headwater, rig.HeadwaterFranz, rig.Spring}, 0, wait},
	{"kongo", []rig.Contender{rig.Headwater, rig.HeadwaterFranz, rig.Streams}, 0, kongoBacklog},
	{"kongo-disk", []rig.Contender{rig.Headwater, rig.HeadwaterFranz, rig.Streams}, 2, kongoOnDisk},
	{"join", []rig.Contender{rig.Headwater, rig.HeadwaterFranz, rig.Streams}, 0, join},
	{"risk", []rig.Contender{rig.Headwater, rig.HeadwaterFranz, rig.Streams}, 0, riskSteps},
	{"updates", []rig.Contender{rig.Headwater, rig.HeadwaterFranz}, 0, updates},
	{"fanout", []rig.Contender{rig.Headwater}, 0, fanOut},
	{"latency", []rig.Contender{rig.Headwater, rig.HeadwaterFranz, rig.Spring}, 0, latency},
	{"handover", []rig.Contender{rig.Headwater, rig.HeadwaterFranz}, 0, handOver},
	{"crash", []rig.Contender{rig.Headwater, rig.HeadwaterFranz}, 2, crash},
	{"restore", []rig.Contender{rig.Headwater, rig.HeadwaterFranz, rig.Streams}, 0, restore},
	{"standby", []rig.Contender{rig.Headwater, rig.HeadwaterFranz, rig.Streams}, 3, standby},
	{"design", []rig.Contender{rig.Franz}, 0, design},
	{"database", []rig.Contender{rig.HeadwaterSQL, rig.SpringSQL}, 0, database},
	{"keys", []rig.Contender{rig.Headwater, rig.HeadwaterFranz}, 1, keys},
	{"idle", []rig.Contender{rig.Headwater, rig.HeadwaterFranz}, 1, idle},
	// Their thousands of partitions would burden the broker in any that followed.
	{"partitions", []rig.Contender{rig.Headwater, rig.HeadwaterFranz}, 0, partitions},
	{"partitions-disk", []rig.Contender{rig.Headwater, rig.HeadwaterFranz}, 1, partitionsOnDisk},
}

// sizes are reported with the figures.
type sizes map[string]int

// entry is a case of a workload.
type entry struct {
	name      string
	contender rig.Contender
	run       func(context.Context, *trial) (result.Figures, error)
}

// patience bounds a preparation or a run, so that a contender that skips a record fails.
const patience = 4 * time.Minute

// Measure runs the cases of the built contenders in turn, that many times.
// Each round starts with another, so that none always follows the same one.
func (w Workload) Measure(ctx context.Context, b *Bench, runs int) (result.Workload, error) {
	if w.maxRuns > 0 {
		runs = min(runs, w.maxRuns)
	}
	preparing, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	sizes, entries, err := w.prepare(preparing, b)
	if err != nil {
		return result.Workload{}, fmt.Errorf("prepare %s: %w", w.Name, err)
	}
	for _, e := range entries {
		// A case with a comma in its name only serves as a yardstick for another.
		if e.contender == rig.Headwater && slices.Contains(w.Contenders, rig.HeadwaterFranz) && !strings.Contains(e.name, ",") {
			entries = append(entries, entry{e.name + result.OnFranz, rig.HeadwaterFranz, e.run})
		}
	}
	entries = slices.DeleteFunc(entries, func(e entry) bool { return !b.has(e.contender) })
	cases := make([]result.Case, len(entries))
	for run := range runs {
		for turn := range entries {
			i, began := (run+turn)%len(entries), time.Now()
			figures, err := b.try(ctx, w.Name, entries[i])
			if err != nil {
				return result.Workload{}, fmt.Errorf("%s, %s: %w", w.Name, entries[i].name, err)
			}
			log.Printf("%s %d/%d, %s, in %.1f s: %s", w.Name, run+1, runs, entries[i].name, time.Since(began).Seconds(), figures)
			cases[i].Name = entries[i].name
			cases[i].Add(figures)
		}
	}
	return result.Workload{Name: w.Name, Runs: runs, Sizes: sizes, Cases: cases}, nil
}
