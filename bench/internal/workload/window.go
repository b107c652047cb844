package workload

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/result"
	"github.com/headwater/headwater/bench/internal/rig"
)

// ErrWrongWork refuses a run whose contender skipped, repeated or reordered work.
var ErrWrongWork = errors.New("the contender did not do the work it was given")

func checkDigest(last meter.Report, want int64) error {
	if last.Digest != want {
		return fmt.Errorf("%w: its digest is %d, not %d", ErrWrongWork, last.Digest, want)
	}
	return nil
}

// window is the counts between which a backlog is timed. It leaves out a warm-up,
// and the last tenth, in which some partitions have run dry.
type window struct{ from, to, last int64 }

func newWindow(records int, warmUp float64) window {
	return window{int64(float64(records) * warmUp), int64(records) * 9 / 10, int64(records)}
}

// after moves the window behind earlier records.
func (w window) after(n int64) window { return window{w.from + n, w.to + n, w.last + n} }

func (w window) plan(job meter.Job, topic string, threads int) meter.Plan {
	return meter.Plan{
		Job: job, Topic: topic, Threads: threads,
		Marks: []int64{1, w.from, w.to, w.last}, ProfileFrom: w.from, ProfileTo: w.to,
	}
}

// timing is what a window measured. A JVM is not charged for what it still
// compiles there, since that cost ends; compiling is its share of the CPU time.
type timing struct {
	perSecond, perCPUSecond, compiling float64
	last                               meter.Report
}

func (w window) time(ctx context.Context, p *rig.Process) (timing, error) {
	marks, err := p.Await(ctx, w.from, w.to, w.last)
	if err != nil {
		return timing{}, err
	}
	records := float64(w.to - w.from)
	from, to := marks[0], marks[1]
	jit := to.JIT - from.JIT
	// At tiny sizes a window can fall within one tick of a clock.
	wall, cpu := max(time.Duration(to.At-from.At), time.Microsecond), max(to.CPU-from.CPU-jit, time.Microsecond)
	return timing{records / wall.Seconds(), records / cpu.Seconds(), jit.Seconds() / (cpu + jit).Seconds(), marks[2]}, nil
}

// figures returns the rates and the peak memory, and the last report.
func (w window) figures(ctx context.Context, p *rig.Process) (result.Figures, meter.Report, error) {
	t, err := w.time(ctx, p)
	if err != nil {
		return nil, t.last, err
	}
	rss, err := peakMiB(p)
	return result.Figures{
		result.PerSecond: t.perSecond, result.PerCPUSecond: t.perCPUSecond, result.Compiling: 100 * t.compiling, result.PeakRSS: rss,
	}, t.last, err
}

func peakMiB(p *rig.Process) (float64, error) {
	bytes, err := p.PeakRSS()
	return float64(bytes) / (1 << 20), err
}

func secondsSinceStart(p *rig.Process, r meter.Report) float64 {
	return time.Unix(0, r.At).Sub(p.Started).Seconds()
}
