package report

import (
	"fmt"
	"math"

	"github.com/headwater/headwater/bench/internal/result"
)

// row holds one figure against its target. The figure is NaN if it was not measured.
type row struct {
	work, target string
	figure       float64
	measured     string
	// meets is nil for a figure that is only reported.
	meets func(float64) bool
}

func (r row) verdict() string {
	switch {
	case r.meets == nil:
		return "reported"
	case r.meets(r.figure):
		return "met"
	}
	return "**MISSED**"
}

func above(limit float64) func(float64) bool   { return func(x float64) bool { return x > limit } }
func atLeast(limit float64) func(float64) bool { return func(x float64) bool { return x >= limit } }
func atMost(limit float64) func(float64) bool  { return func(x float64) bool { return x <= limit } }

// ratio compares the medians of two cases.
func ratio(w result.Workload, metric result.Metric, ours, theirs, work, target string, meets func(float64) bool) row {
	a, b := w.Samples(ours, metric).Median(), w.Samples(theirs, metric).Median()
	return row{work, target, a / b, fmt.Sprintf("%sx: %s against %s", result.Number(a/b), result.Number(a), result.Number(b)), meets}
}

// pause takes the largest median of the metrics.
func pause(w result.Workload, name, work, target string, meets func(float64) bool, metrics ...result.Metric) row {
	var longest float64
	for _, metric := range metrics {
		longest = math.Max(longest, w.Samples(name, metric).Median())
	}
	return row{work, target, longest, result.Number(longest) + " s", meets}
}

func rows(s result.Set) []row {
	dispatch, wait, fanOut := s.Get("dispatch"), s.Get("wait"), s.Get("fanout")
	handOver, crash, restore := s.Get("handover"), s.Get("crash"), s.Get("restore")
	database := s.Get("database")
	const us, franz, same = "headwater", "headwater" + result.OnFranz, "confluent, same decoder"
	goods := fanOut.Samples("high fan-out", result.GoodsPerSecond).Median()
	return []row{
		ratio(dispatch, result.PerCPUSecond, us, "spring", "Dispatch, records per CPU-second", "1.3x Spring Kafka", atLeast(1.3)),
		ratio(dispatch, result.PerCPUSecond, franz, "spring", "Dispatch on franz-go, records per CPU-second", "2x Spring Kafka", atLeast(2)),
		ownCost(dispatch, us, same, "Dispatch, µs a record over the bare loop"),
		ownCost(dispatch, franz, "franz, same decoder", "Dispatch on franz-go, µs a record over the bare loop"),
		ratio(dispatch, result.PerCPUSecond, us, same, "Dispatch, records per CPU-second", "0.85x the bare confluent loop, same decoder", atLeast(0.85)),
		ratio(dispatch, result.PerSecond, us, same, "Dispatch, records per second", "0.85x the bare confluent loop, same decoder", atLeast(0.85)),
		ratio(dispatch, result.PerCPUSecond, us, "confluent", "Dispatch, records per CPU-second", "none; the bare confluent loop with encoding/json", nil),
		ratio(wait, result.PerSecond, us, "spring", "10 ms handler, records per second", "30x Spring Kafka with a thread per partition", atLeast(30)),
		utilisation(wait),
		ratio(s.Get("kongo"), result.PerCPUSecond, us, "streams", "Kongo, events per CPU-second", "1.2x Kafka Streams", atLeast(1.2)),
		ratio(s.Get("kongo"), result.PerCPUSecond, franz, "streams", "Kongo on franz-go, events per CPU-second", "2x Kafka Streams", atLeast(2)),
		ratio(s.Get("join"), result.PerCPUSecond, us, "streams", "Join, records per CPU-second", "ahead of Kafka Streams", above(1)),
		ratio(s.Get("join"), result.PerCPUSecond, franz, "streams", "Join on franz-go, records per CPU-second", "ahead of Kafka Streams", above(1)),
		{"Kongo at fan-out " + size(fanOut, "high fan-out"), "goods checked per second", goods, result.Number(goods), nil},
		ratio(fanOut, result.IdleReading, "high fan-out", "low fan-out", "A reading with no rule, CPU µs",
			"as at fan-out "+size(fanOut, "low fan-out")+": at most 1.15x", atMost(1.15)),
		ratio(s.Get("latency"), result.P99, us, "spring", "Produce to handler, p99 ms", "no worse than Spring Kafka", atMost(1)),
		ratio(dispatch, result.PeakRSS, us, "spring", "Peak RSS, MiB", "0.2x Spring Boot", atMost(0.2)),
		ratio(dispatch, result.PeakRSS, franz, "spring", "Peak RSS on franz-go, MiB", "0.2x Spring Boot", atMost(0.2)),
		ratio(dispatch, result.FirstRecord, franz, "spring", "Start to first record on franz-go, s", "0.2x Spring Boot", atMost(0.2)),
		ratio(dispatch, result.FirstRecord, us, "spring", "Start to first record, s", "0.2x Spring Boot", atMost(0.2)),
		ratio(dispatch, result.PeakRSS, us, "headwater, tenth of the backlog", "Peak RSS at ten times the backlog, MiB", "flat: at most 1.15x", atMost(1.15)),
		pause(handOver, "stateless", "Pause on a join, stateless", "about 1 s: at most 1.1 s", atMost(1.1), result.JoinMoved),
		pause(handOver, "stateless", "Pause on a leave, stateless", "about 1 s: at most 1.1 s", atMost(1.1), result.LeaveMoved),
		pause(handOver, "kongo", "Pause on a join, Kongo", "at most 1.25 s", atMost(1.25), result.JoinMoved),
		pause(handOver, "kongo", "Pause on a leave, Kongo", "at most 1.25 s", atMost(1.25), result.LeaveMoved),
		pause(handOver, "stateless", "Partitions that stay, stateless", "no pause: at most 0.15 s", atMost(0.15), result.JoinStayed, result.LeaveStayed),
		pause(handOver, "kongo", "Partitions that stay, Kongo", "no pause: at most 0.15 s", atMost(0.15), result.JoinStayed, result.LeaveStayed),
		pause(crash, "kongo", "Pause after SIGKILL, Kongo", "at most 8 s", atMost(8), result.KillMoved),
		pause(crash, "kongo"+result.OnFranz, "Pause after SIGKILL, Kongo on franz-go", "at most 8 s", atMost(8), result.KillMoved),
		ratio(restore, result.Seconds, us, "streams", "Restore of "+size(restore, "entries")+" entries, s", "1.2x as fast as Kafka Streams", atMost(1/1.2)),
		ratio(restore, result.Seconds, franz, "streams", "Restore on franz-go, s", "2x as fast as Kafka Streams", atMost(0.5)),
		linearity(restore),
		ratio(s.Get("design"), result.GoodsPerSecond, "one topic, one group", "topic per location, group per good",
			"One group against a group per good, goods checked per second", "none", nil),
		ratio(database, result.PerSecond, us, "no guarantee, a transaction each", "PostgreSQL, inserts per second", "0.7x no guarantee, a transaction each", atLeast(0.7)),
		ratio(database, result.PerSecond, us, "no guarantee, autocommit", "PostgreSQL, inserts per second", "0.7x no guarantee, autocommit", atLeast(0.7)),
		ratio(database, result.PerSecond, us, "spring", "PostgreSQL, inserts per second", "ahead of Spring Kafka with `@Transactional`", above(1)),
		ratio(database, result.PerSecond, "headwater, batches", "no guarantee, batches", "PostgreSQL, inserts per second in batches", "0.7x no guarantee", atLeast(0.7)),
	}
}

// ownCost is the CPU time that a record takes beyond that in a loop on the same client and decoder.
func ownCost(w result.Workload, ours, bare, work string) row {
	micros := 1e6/w.Samples(ours, result.PerCPUSecond).Median() - 1e6/w.Samples(bare, result.PerCPUSecond).Median()
	return row{work, "at most 0.3", micros, fmt.Sprintf("%.2f", micros), atMost(0.3)}
}

func utilisation(w result.Workload) row {
	ceiling := float64(w.Sizes["workers"]) * 1000 / float64(w.Sizes["wait ms"])
	share := w.Samples("headwater", result.PerSecond).Median() / ceiling
	return row{"10 ms handler, " + size(w, "workers") + " workers", "85% of workers / 10 ms", share, result.Number(100*share) + "%", atLeast(0.85)}
}

// linearity compares the time per entry at two sizes, less that of a start with almost none.
func linearity(w result.Workload) row {
	perEntry := func(name, entries string) float64 {
		seconds := w.Samples(name, result.Seconds).Median() - w.Samples("headwater, near empty", result.Seconds).Median()
		return 1e6 * seconds / float64(w.Sizes[entries]-w.Sizes["near empty"])
	}
	whole, half := perEntry("headwater", "entries"), perEntry("headwater, half", "half")
	measured := fmt.Sprintf("%sx: %s against %s", result.Number(whole/half), result.Number(whole), result.Number(half))
	return row{"Restore, µs per entry", "linear: at most 1.25x that at half the size", whole / half, measured,
		func(x float64) bool { return x > 0 && x <= 1.25 }}
}
