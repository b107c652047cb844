package demo

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/headwater/headwater/handlers/triangle"
)

// result is what a run left behind.
type result struct {
	Config
	samples           []sample
	killed, restarted sample

	smoothed  []triangle.Smoothed
	triangles []triangle.Triangle
	delays    []triangle.Delays
}

// check requires each minute once and in order, with every position counted once.
func (r *result) check() error {
	minutes := 60 * r.Hours
	if len(r.smoothed) != 15*minutes || len(r.triangles) != minutes || len(r.delays) != minutes {
		return fmt.Errorf("%d minutes gave %d smoothed vertices, %d triangles and %d records of delays, not 15, 1 and 1 each",
			minutes, len(r.smoothed), len(r.triangles), len(r.delays))
	}
	for i, t := range r.triangles {
		miscounted := slices.ContainsFunc(t.Corners, func(c triangle.Corner) bool { return c.Samples != 60 })
		if t.Start.Sub(dawn) != time.Duration(i)*time.Minute || t.Status != triangle.Complete || miscounted {
			return fmt.Errorf("minute %d should be complete, with 60 positions of each vertex, but is %+v", i, t)
		}
	}
	return nil
}

// catchUp is the time from the new replica's start to the triangle of the last whole
// minute that had been sent by then.
func (r *result) catchUp() time.Duration {
	minute := min(int(r.restarted.sent/time.Minute), len(r.delays)) - 1
	return max(0, r.delays[minute].Closed.Sub(r.restarted.at))
}

func (r *result) summarise() {
	var travel, saturation []float64
	for _, d := range r.delays {
		travel, saturation = append(travel, d.Travel...), append(saturation, d.Saturation)
	}
	slices.Sort(travel)
	strain := r.triangles[len(r.triangles)-1].Strain
	r.say("\nsmoothed vertices  %d, 15 a minute", len(r.smoothed))
	r.say("triangles          %d, one a minute, each from 180 positions", len(r.triangles))
	r.say("last strain        AB %+.1f%%, BC %+.1f%%, CA %+.1f%%, area %+.1f%%", 100*strain.AB, 100*strain.BC, 100*strain.CA, 100*strain.Area)
	r.say("travel time        median %.0f ms, 99th percentile %.0f ms", 1000*travel[len(travel)/2], 1000*travel[int(math.Ceil(0.99*float64(len(travel))))-1])
	r.say("saturation time    mean %.0f ms; a minute of this replay lasts %.0f ms", 1000*mean(saturation), 60_000/float64(r.Speed))
	r.say("catch-up time      %.1f s for a backlog of %.0f minutes", r.catchUp().Seconds(), r.restarted.lag.Minutes())
}

func mean(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

// tell prints an event, at the monitors' stream time.
func (r *result) tell(when sample, what string) {
	r.say("%02d:%02d  %s", int(when.sent.Hours()), int(when.sent.Minutes())%60, what)
}

func (r *result) say(format string, args ...any) { _, _ = fmt.Fprintf(r.Out, format+"\n", args...) }
