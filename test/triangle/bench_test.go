package triangle

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/testkit/harness"
)

// defaultSite leaves every setting of its replicas at its default.
func defaultSite(b *testing.B) *site { return &site{Kafka: harness.NewKafka(b), t: b} }

// BenchmarkRealTime runs 20 triangles at one position a second, until two whole minutes
// have closed. Every smoothed vertex of a closed minute counts, from the very first.
func BenchmarkRealTime(b *testing.B) {
	const triangles, target = 20, 0.5
	type delays struct {
		Travel     []float64 `json:"travel_seconds"`
		Saturation float64   `json:"saturation_seconds"`
	}
	var travel, saturation []float64
	for b.Loop() {
		s := defaultSite(b)
		replica := s.startReplica().WaitReady()
		s.WaitBalanced(joiner, joinerTopic, 1)
		monitors := s.startMonitors(fmt.Sprint("--triangles=", triangles))
		// The first minute is a part of one. Each wait must fit the harness's patience.
		var closed []delays
		for minute := 1; minute <= 3; minute++ {
			closed = decode[delays](b, s.ReadAtLeast(delaysTopic, minute*triangles))
		}
		monitors.Stop()
		replica.Stop()
		s.requireNoDeadLetters()
		for _, d := range closed {
			if travel = append(travel, d.Travel...); len(d.Travel) == 15 {
				saturation = append(saturation, d.Saturation)
			}
		}
	}
	if len(travel) < 300 {
		b.Fatalf("only %d samples", len(travel))
	}
	slices.Sort(travel)
	slices.Sort(saturation)
	within, _ := slices.BinarySearch(travel, math.Nextafter(target, math.Inf(1)))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(travel)), "samples")
	b.ReportMetric(100*float64(within)/float64(len(travel)), "%-within-0.5s")
	b.ReportMetric(1000*percentile(travel, 50), "travel-p50-ms")
	b.ReportMetric(1000*percentile(travel, 99), "travel-p99-ms")
	b.ReportMetric(1000*percentile(travel, 100), "travel-max-ms")
	b.ReportMetric(percentile(saturation, 50), "saturation-p50-s")
}

func percentile(sorted []float64, p int) float64 { return sorted[(len(sorted)*p+99)/100-1] }

// BenchmarkCatchUp times a new replica, from its start until a reader has the triangle
// of the last minute that was sent while none ran.
func BenchmarkCatchUp(b *testing.B) {
	const before = 5
	for _, c := range []struct {
		name    string
		end     func(*harness.Process)
		minutes int
	}{
		{"TwoHourBacklog", (*harness.Process).Stop, 120},
		{"SIGKILL", (*harness.Process).Kill, 1},
	} {
		b.Run(c.name, func(b *testing.B) {
			var total time.Duration
			for b.Loop() {
				s, stop := defaultSite(b), before*time.Minute+time.Second
				replica := s.startReplica().WaitReady()
				s.replay(0, stop)
				s.settle()
				c.end(replica.Process)
				s.replay(stop, stop+time.Duration(c.minutes)*time.Minute)

				began := time.Now()
				replica = s.startReplica()
				s.ReadAtLeast(trianglesTopic, before+c.minutes)
				total += time.Since(began)
				replica.Stop()
				s.requirePlainResult(before + c.minutes)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(total.Seconds()/float64(b.N), "catch-up-s")
		})
	}
}
