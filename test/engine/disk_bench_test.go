package engine_test

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

// The replica's memory limit, and its settings as the chart would divide that.
const (
	limitMiB   = 192
	textBytes  = 1024
	largeState = 10 * limitMiB << 20 / textBytes
)

var withinLimit = env{"MALLOC_ARENA_MAX": "1", "GOMEMLIMIT": "80MiB", "STATE_CACHE_BYTES": fmt.Sprint(48 << 20), "MAX_IN_FLIGHT_BYTES": fmt.Sprint(8 << 20)}

// text does not compress below three quarters.
func text(n int) string {
	raw := make([]byte, textBytes/4*3)
	_, _ = rand.NewChaCha8([32]byte{byte(n), byte(n >> 8), byte(n >> 16), byte(n >> 24)}).Read(raw)
	return base64.StdEncoding.EncodeToString(raw)
}

// BenchmarkStateOfTenTimesTheMemoryLimit writes that much state, and then restarts a replica
// with its directory and with none. A start lasts until every partition has answered.
func BenchmarkStateOfTenTimesTheMemoryLimit(b *testing.B) {
	for b.Loop() {
		s := newScene(b, probe.Archive, 4)
		writer := s.start(withinLimit)
		var writing time.Duration
		for first := 0; first < largeState; first += limitMiB << 8 {
			batch := make([]*kgo.Record, limitMiB<<8)
			for i := range batch {
				batch[i] = harness.Record(fmt.Sprint("key", first+i), text(first+i), "event-type", "put")
			}
			start := time.Now()
			s.send(batch...)
			s.waitCaughtUp()
			writing += time.Since(start)
		}
		peak := peakOf(b, writer)
		writer.Stop()

		asked := 0
		ask := func(n int) {
			questions := make([]*kgo.Record, n)
			for i := range questions {
				questions[i] = harness.Record(fmt.Sprint("key", (asked+i)*7919%largeState), "", "event-type", "get")
			}
			asked += n
			s.send(questions...)
		}
		restart := func(dir string) (start, reading time.Duration) {
			ask(100)
			began := time.Now()
			r := s.launch(withinLimit, env{"STATE_DIR": dir})
			defer r.Stop()
			s.waitMetric(r, 100, "headwater_records_handled_total")
			start, began = time.Since(began), time.Now()
			ask(100_000)
			s.waitCaughtUp()
			peak = max(peak, peakOf(b, r))
			return start, time.Since(began)
		}
		warm, reading := restart(s.stateDir(0))
		cold, _ := restart(s.stateDir(1))

		answers := s.Read(probe.Out)
		for _, answer := range answers {
			var n int
			if _, err := fmt.Sscanf(string(answer.Key), "key%d", &n); err != nil || string(answer.Value) != text(n) || len(answers) != asked {
				b.Fatalf("%d answers to %d questions; that for %s is %.20q", len(answers), asked, answer.Key, answer.Value)
			}
		}
		b.ReportMetric(peak, "peak-MiB")
		b.ReportMetric(10*limitMiB/peak, "state/peak")
		b.ReportMetric(warm.Seconds(), "warm-s")
		b.ReportMetric(cold.Seconds(), "cold-s")
		b.ReportMetric(float64(cold)/float64(warm), "cold/warm")
		b.ReportMetric(largeState/writing.Seconds(), "puts/s")
		b.ReportMetric(100_000/reading.Seconds(), "gets/s")
	}
}

// BenchmarkWindowsAtTenTimesTheStream reports how memory, disk and the changelog's live
// entries grow from a stream to one ten times as long, with the same retention.
func BenchmarkWindowsAtTenTimesTheStream(b *testing.B) {
	for _, mode := range []probe.Mode{probe.Timed, probe.OnDisk} {
		b.Run(string(mode), func(b *testing.B) {
			for b.Loop() {
				s := newScene(b, mode, 2)
				r := s.start(env{"MALLOC_ARENA_MAX": "1", "STATE_CACHE_BYTES": fmt.Sprint(8 << 20)})
				run := func(rounds int) [3]float64 {
					for range rounds {
						s.send(s.records(10_000, 50)...)
						s.WaitCaughtUp(probe.Group, probe.In)
					}
					s.waitCaughtUp()
					return [3]float64{peakOf(b, r), mebibytesIn(s.stateDir(0)), float64(s.liveEntries())}
				}
				short, long := run(6), run(54)
				for i, what := range []string{"peak-MiB", "disk-MiB", "entries"} {
					b.ReportMetric(short[i], what+"@1x")
					b.ReportMetric(long[i], what+"@10x")
				}
				r.Stop()
			}
		})
	}
}

func mebibytesIn(dir string) (total float64) {
	// Pebble removes files meanwhile.
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				total += float64(info.Size()) / (1 << 20)
			}
		}
		return nil
	})
	return total
}

// liveEntries counts what compaction would leave of the changelog.
func (s *scene) liveEntries() int {
	live := map[string]bool{}
	for _, r := range s.Read(changelog) {
		if live[string(r.Key)] = true; r.Value == nil {
			delete(live, string(r.Key))
		}
	}
	return len(live)
}
