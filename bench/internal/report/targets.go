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

// figure is one case's median.
func figure(w result.Workload, metric result.Metric, name, work, target string, meets func(float64) bool) row {
	median := w.Samples(name, metric).Median()
	return row{work, target, median, result.Number(median), meets}
}

// pause takes the largest median of the metrics.
func pause(w result.Workload, name, work, target string, meets func(float64) bool, metrics ...result.Metric) row {
	var longest float64
	for _, metric := range metrics {
		longest = math.Max(longest, w.Samples(name, metric).Median())
	}
	return row{work, target, longest, result.Number(longest) + " s", meets}
}

// build is Headwater on one client, with the targets that differ between the two.
type build struct {
	// on ends the names of its cases, and bare is the loop on the same client and decoder.
	on, bare string
	// These are multiples of a peer's speed.
	dispatch, formats, kongo, leanKongo, kongoOnDisk, join, risk, restore float64
	// update is in µs of CPU.
	update         float64
	idleTarget     string
	meetsWhileIdle func(float64) bool
}

var builds = []build{
	{
		bare: "confluent, same decoder", idleTarget: "none",
		dispatch: 1.3, formats: 1, kongo: 1, leanKongo: 1.3, kongoOnDisk: 1.1, join: 1.1, risk: 1, restore: 1.2, update: 3,
	},
	{
		on: result.OnFranz, bare: "franz, same decoder", idleTarget: "under 5", meetsWhileIdle: atMost(5),
		dispatch: 2.2, formats: 1.3, kongo: 1.2, leanKongo: 1.6, kongoOnDisk: 1.3, join: 1.6, risk: 1.2, restore: 2, update: 1.5,
	},
}

// rows has each target for one build and then for the other, and ends with those for confluent alone.
func rows(s result.Set) (all []row) {
	confluent, franz := builds[0].rows(s), builds[1].rows(s)
	for i := range confluent {
		all = append(all, confluent[i], franz[i])
	}
	const us = "headwater"
	dispatch, fanOut, database := s.Get("dispatch"), s.Get("fanout"), s.Get("database")
	return append(all,
		ratio(dispatch, result.PerCPUSecond, us, builds[0].bare, "Dispatch, records per CPU-second", "0.85x the bare confluent loop, same decoder", atLeast(0.85)),
		ratio(dispatch, result.PerSecond, us, builds[0].bare, "Dispatch, records per second", "0.85x the bare confluent loop, same decoder", atLeast(0.85)),
		ratio(dispatch, result.PeakRSS, us, "headwater, tenth of the backlog", "Peak RSS at ten times the backlog, MiB", "flat: at most 1.15x", atMost(1.15)),
		ratio(s.Get("risk"), result.PeakRSS, us, "headwater, tenth of the backlog", "Risk, peak RSS at ten times the backlog, MiB", "flat: at most 1.15x", atMost(1.15)),
		wrong(s.Get("risk"), "streams", "Risk in Kafka Streams, wrong results", "none is set", nil),
		figure(fanOut, result.GoodsPerSecond, "high fan-out", "Kongo at fan-out "+size(fanOut, "high fan-out")+", goods checked per second", "none", nil),
		ratio(fanOut, result.IdleReading, "high fan-out", "low fan-out", "A reading with no rule, CPU µs",
			"as at fan-out "+size(fanOut, "low fan-out")+": at most 1.15x", atMost(1.15)),
		linearity(s.Get("restore")),
		ratio(s.Get("design"), result.GoodsPerSecond, "one topic, one group", "topic per location, group per good",
			"One group against a group per good, goods checked per second", "none", nil),
		ratio(database, result.PerSecond, us, "no guarantee, a transaction each", "PostgreSQL, inserts per second", "0.7x no guarantee, a transaction each", atLeast(0.7)),
		ratio(database, result.PerSecond, us, "no guarantee, autocommit", "PostgreSQL, inserts per second", "0.7x no guarantee, autocommit", atLeast(0.7)),
		ratio(database, result.PerSecond, us, "spring", "PostgreSQL, inserts per second", "ahead of Spring Kafka with `@Transactional`", above(1)),
		ratio(database, result.PerSecond, "headwater, shared transactions", "spring", "PostgreSQL, inserts per second in shared transactions", "2.5x Spring Kafka", atLeast(2.5)),
		ratio(database, result.PerSecond, "headwater, shared transactions", "no guarantee, autocommit", "PostgreSQL, inserts per second in shared transactions", "ahead of autocommit", above(1)),
		ratio(database, result.PerSecond, "headwater, batches", "no guarantee, batches", "PostgreSQL, inserts per second in batches", "0.7x no guarantee", atLeast(0.7)),
	)
}

func (b build) rows(s result.Set) []row {
	dispatch, formats, wait, handOver := s.Get("dispatch"), s.Get("formats"), s.Get("wait"), s.Get("handover")
	restore, keys, many, manyOnDisk := s.Get("restore"), s.Get("keys"), s.Get("partitions"), s.Get("partitions-disk")
	on, us, stateless, kongo := b.on, "headwater"+b.on, "stateless"+b.on, "kongo"+b.on
	return []row{
		faster(dispatch, us, "spring", "Dispatch"+on+", records", b.dispatch, "Spring Kafka"),
		ownCost(dispatch, us, b.bare, "Dispatch"+on+", µs a record over the bare loop"),
		faster(formats, "headwater in Avro"+on, "spring in Avro", "Avro"+on+", records", b.formats, "Spring Kafka"),
		faster(formats, "headwater in Protobuf"+on, "spring in Protobuf", "Protobuf"+on+", records", b.formats, "Spring Kafka"),
		faster(s.Get("kongo"), us, "streams", "Kongo"+on+", events", b.kongo, "Kafka Streams"),
		faster(s.Get("kongo"), "lean"+on, "streams", "Kongo storing what Streams does"+on+", events", b.leanKongo, "Kafka Streams"),
		faster(s.Get("kongo-disk"), us, "streams", "Kongo on disk"+on+", events", b.kongoOnDisk, "Kafka Streams on RocksDB"),
		faster(s.Get("join"), us, "streams", "Join"+on+", records", b.join, "Kafka Streams"),
		faster(s.Get("risk"), us, "streams", "Risk"+on+", payments", b.risk, "Kafka Streams"),
		wrong(s.Get("risk"), us, "Risk"+on+", wrong results", "none", atMost(0)),
		figure(s.Get("risk"), result.P99, "live"+on, "Risk"+on+", p99 ms from payment to decision beyond the lateness", "at most 500", atMost(500)),
		cost(s.Get("updates"), "window"+on, "A window's update"+on, b.update),
		cost(s.Get("updates"), "timer"+on, "A timer's reset"+on, b.update),
		ratio(restore, result.Seconds, us, "streams", "Restore of "+size(restore, "entries")+" entries"+on+", s",
			fmt.Sprint(b.restore, "x as fast as Kafka Streams"), atMost(1/b.restore)),
		ratio(wait, result.PerSecond, us, "spring", "10 ms handler"+on+", records per second", "30x Spring Kafka with a thread per partition", atLeast(30)),
		utilisation(wait, on),
		ratio(s.Get("latency"), result.P99, us, "spring", "Produce to handler"+on+", p99 ms", "no worse than Spring Kafka", atMost(1)),
		ratio(s.Get("latency"), result.SteadyCost, us, "spring", "A steady flow"+on+", CPU µs a record", "none; Spring Kafka", nil),
		ratio(s.Get("distance"), result.PerSecond, "far"+on, "spring, far", "A distant broker"+on+", records per second", "none; Spring Kafka", nil),
		ratio(many, result.Seconds, "many"+on, "few"+on, size(many, "many")+" partitions"+on+", s", "at most 2x that on "+size(many, "few"), atMost(2)),
		ratio(dispatch, result.PeakRSS, us, "spring", "Peak RSS"+on+", MiB", "0.2x Spring Boot", atMost(0.2)),
		ratio(dispatch, result.FirstRecord, us, "spring", "Start to first record"+on+", s", "0.2x Spring Boot", atMost(0.2)),
		figure(manyOnDisk, result.PeakRSS, us, size(manyOnDisk, "partitions")+" partitions on disk"+on+", MiB", "at most 256", atMost(256)),
		figure(manyOnDisk, result.Files, us, size(manyOnDisk, "partitions")+" partitions on disk"+on+", open files", "at most 1,024", atMost(1024)),
		figure(keys, result.PeakRSS, "value"+on, size(keys, "keys")+" values"+on+", MiB", "under 400", atMost(400)),
		figure(keys, result.PeakRSS, "window"+on, size(keys, "keys")+" windows"+on+", MiB", "under 400", atMost(400)),
		figure(keys, result.PeakRSS, "timer"+on, size(keys, "keys")+" timers"+on+", MiB", "under 400", atMost(400)),
		figure(s.Get("idle"), result.CoreShare, us, size(s.Get("idle"), "listeners")+" idle listeners"+on+", % of a core", b.idleTarget, b.meetsWhileIdle),
		pause(handOver, stateless, "Pause on a join, stateless"+on, "about 1 s: at most 1.1 s", atMost(1.1), result.JoinMoved),
		pause(handOver, stateless, "Pause on a leave, stateless"+on, "about 1 s: at most 1.1 s", atMost(1.1), result.LeaveMoved),
		pause(handOver, kongo, "Pause on a join, Kongo"+on, "at most 1.25 s", atMost(1.25), result.JoinMoved),
		pause(handOver, kongo, "Pause on a leave, Kongo"+on, "at most 1.25 s", atMost(1.25), result.LeaveMoved),
		pause(handOver, stateless, "Partitions that stay, stateless"+on, "no pause: at most 0.15 s", atMost(0.15), result.JoinStayed, result.LeaveStayed),
		pause(handOver, kongo, "Partitions that stay, Kongo"+on, "no pause: at most 0.15 s", atMost(0.15), result.JoinStayed, result.LeaveStayed),
		pause(s.Get("standby"), "headwater stopped"+on, "Pause on a leave, with a standby of "+size(s.Get("standby"), "entries")+" entries"+on, "at most 1.5 s", atMost(1.5), result.Seconds),
		pause(s.Get("standby"), "headwater killed"+on, "Pause after SIGKILL, with that standby"+on, "the session and 1 s: at most 7 s", atMost(7), result.Seconds),
		pause(s.Get("crash"), kongo, "Pause after SIGKILL, Kongo"+on, "at most 8 s", atMost(8), result.KillMoved),
	}
}

// faster holds the rate per CPU-second against a multiple of a peer's.
func faster(w result.Workload, ours, theirs, work string, times float64, peer string) row {
	return ratio(w, result.PerCPUSecond, ours, theirs, work+" per CPU-second", fmt.Sprint(times, "x ", peer), atLeast(times))
}

// wrong adds up the results of the risk service that differ from the model's.
func wrong(w result.Workload, name, work, target string, meets func(float64) bool) row {
	sum := w.Samples(name, result.WrongDecisions).Median() + w.Samples(name, result.WrongTakings).Median() + w.Samples(name, result.WrongVisits).Median()
	return row{work, target, sum, result.Number(sum), meets}
}

// cost holds a record's CPU time, in µs, against a limit.
func cost(w result.Workload, name, work string, limit float64) row {
	micros := 1e6 / w.Samples(name, result.PerCPUSecond).Median()
	return row{work + ", CPU µs", fmt.Sprint("at most ", limit), micros, result.Number(micros), atMost(limit)}
}

// ownCost is the CPU time that a record takes beyond that in a loop on the same client and decoder.
func ownCost(w result.Workload, ours, bare, work string) row {
	micros := 1e6/w.Samples(ours, result.PerCPUSecond).Median() - 1e6/w.Samples(bare, result.PerCPUSecond).Median()
	return row{work, "at most 0.3", micros, fmt.Sprintf("%.2f", micros), atMost(0.3)}
}

func utilisation(w result.Workload, on string) row {
	ceiling := float64(w.Sizes["workers"]) * 1000 / float64(w.Sizes["wait ms"])
	share := w.Samples("headwater"+on, result.PerSecond).Median() / ceiling
	return row{"10 ms handler" + on + ", " + size(w, "workers") + " workers", "85% of workers / 10 ms", share, result.Number(100*share) + "%", atLeast(0.85)}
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
