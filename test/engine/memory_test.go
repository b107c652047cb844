package engine_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

// BenchmarkPeakMemoryAtTenTimesTheBacklog reports a replica's peak resident
// memory while it drains a backlog, and fails unless it is the same at ten times that backlog.
func BenchmarkPeakMemoryAtTenTimesTheBacklog(b *testing.B) {
	const backlog, flat = 200_000, 1.15
	for b.Loop() {
		small, large := peakMegabytes(b, backlog), peakMegabytes(b, 10*backlog)
		b.ReportMetric(small, "MB@1x")
		b.ReportMetric(large, "MB@10x")
		if b.ReportMetric(large/small, "ratio"); large/small > flat {
			b.Errorf("memory grows with the backlog: %.0f MiB, and %.0f MiB at ten times as many records", small, large)
		}
	}
}

// BenchmarkPeakMemoryWithCompressedRecords drains 2,000 records of 900 kB that compress to almost nothing.
func BenchmarkPeakMemoryWithCompressedRecords(b *testing.B) {
	for name, codec := range map[string]kgo.CompressionCodec{"gzip": kgo.GzipCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression()} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s := newScene(b, probe.AtLeastOnce, 12)
				s.Client = s.NewClient(kgo.ProducerBatchCompression(codec))
				value := stray("", probe.Command{Quiet: true, Padding: strings.Repeat("x", 900_000)}).Value
				for i := range 2000 {
					s.send(&kgo.Record{Key: fmt.Append(nil, i), Value: value})
				}
				r := s.start()
				s.waitCaughtUp()
				b.ReportMetric(peakOf(b, r), "MiB")
				r.Stop()
			}
		})
	}
}

func peakMegabytes(b *testing.B, records int) float64 {
	k := harness.NewKafka(b)
	k.CreateTopic(probe.In, 12)
	batch := make([]*kgo.Record, 10_000)
	for range records / len(batch) {
		for i := range batch {
			batch[i] = stray(fmt.Sprint("key", i), probe.Command{Seq: i, Quiet: true, Padding: strings.Repeat("x", 160)})
		}
		k.Produce(probe.In, batch...)
	}
	r := k.StartReplica(harness.Build(b, "./test/probe/main"), env{"PROBE_DIR": b.TempDir()}, string(probe.AtLeastOnce))
	defer r.Stop()
	k.WaitCaughtUp(probe.Group, probe.In)
	return peakOf(b, r)
}

// peakOf is the most resident memory that a replica has had, in MiB.
func peakOf(b *testing.B, r *harness.Replica) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.Pid()))
	if err != nil {
		b.Skip("needs Linux's /proc")
	}
	var kilobytes float64
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	if _, err := fmt.Sscan(peak, &kilobytes); err != nil {
		b.Fatal(err)
	}
	return kilobytes / 1024
}
