package partition_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/ledger"
	"github.com/headwater/headwater/internal/task/partition"
)

// The property test plays owner after owner of a partition, choosing each event at random, and
// compares with what it knows to be finished.

type event struct {
	record.Record
	// durable is set once a commit has stored the event's effect, and finished while the owner has it.
	finished, durable, deleted bool
}

type world struct {
	t        *testing.T
	random   *rand.Rand
	listener *plan.Listener
	p        *partition.Partition
	now      time.Time

	events []*event
	// ends and commits are by topic.
	ends    map[string]int64
	commits map[string]record.Commit
	running []*turn
	// cut is the commit in progress, and stored has the events whose effects that Kafka holds.
	cut    *partition.Cut
	stored []*event
	// timed is set if every key but the first has an alarm after all of its records.
	timed bool
	// overtaken is set once a batch has finished a record behind one of its key that failed.
	overtaken bool
}

type turn struct {
	partition.Turn
	key   []byte
	keys  [][]byte
	epoch uint64
}

func TestEveryRecordTakesEffectOnceAndInOrderThroughAnyInterleaving(t *testing.T) {
	for seed := range uint64(450) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			w := newWorld(t, seed)
			for range 1500 {
				w.step()
			}
			w.runToTheEnd()
		})
	}
	if parkedRuns.Load() < 100 || parkedFromBatches.Load() < 10 || ticks.Load() < 100 || inRuns.Load() < 5000 {
		t.Error("hardly a key was parked, hardly an alarm rang, or hardly a record was in a run")
	}
}

var keys = [][]byte{nil, {}, {'a'}, {'b'}, {'c'}, {'d'}}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{t: t, random: rand.New(rand.NewPCG(seed, 1)), listener: &plan.Listener{Order: plan.Order(seed % 3)}, now: time.Unix(1000, 0)}
	if seed%5 < 2 {
		w.listener.Router.Fallback = &plan.Handler{Batch: &plan.Batch{Records: 4, Bytes: 100}}
	}
	ids := []record.TopicPartition{{Topic: "a"}, {Topic: "b"}, {Topic: "c"}}[:1]
	if w.listener.ExactlyOnce = seed%2 == 0; w.listener.Order != plan.Unordered && seed%5 > 0 {
		w.listener.Stores = []*plan.Store{{}}
		ids, w.timed = ids[:1+w.random.IntN(3)], w.random.IntN(2) == 0
	}
	w.ends, w.commits = map[string]int64{}, map[string]record.Commit{}
	for i := range int64(200) {
		id := ids[w.random.IntN(len(ids))]
		if w.random.IntN(4) == 0 {
			w.ends[id.Topic] += w.random.Int64N(1 << w.random.IntN(30))
		}
		r := record.Record{TopicPartition: id, Offset: w.ends[id.Topic], Timestamp: time.Unix(i, 0), Key: keys[w.random.IntN(len(keys))]}
		w.events = append(w.events, &event{Record: r})
		w.ends[id.Topic]++
	}
	w.ends["a"] += w.random.Int64N(3)
	w.p = partition.New(w.listener, ids...)
	w.load()
	return w
}

func (w *world) step() {
	switch n, in := w.random.IntN(200), w.p.Inputs()[w.random.IntN(len(w.p.Inputs()))]; {
	case n < 2 && w.p.Phase() == partition.Running:
		in.End(w.ends[in.ID.Topic], w.now)
	case n < 20:
		w.fetch(in, w.random.IntN(8))
	case n < 30:
		w.reread(in, w.random.IntN(20))
	case n < 90:
		w.start()
	case n < 160 && len(w.running) > 0:
		w.done(w.random.IntN(len(w.running)), process.Next(max(0, w.random.IntN(8)-5)))
	case n < 175:
		w.now = w.now.Add(time.Second)
		w.p.Tick(w.now)
	case n < 177:
		w.p.Notice(w.now)
	case n < 178:
		in.Shed()
	case n < 180 && w.p.Queueing():
		w.p.Spread()
	case n < 197:
		w.commitSome(w.random.IntN(4*partition.MinCut), w.random.IntN(3) > 0)
	case n < 198:
		w.p.Halt()
	default:
		w.load()
	}
}

// load drops the partition, perhaps with handlers still running, and opens it again.
func (w *world) load() {
	w.p.Drop()
	w.p.Load()
	for _, e := range w.events {
		// Compaction may take any record between two owners.
		e.finished, e.deleted = e.durable, e.deleted || w.random.IntN(200) == 0
	}
	start := partition.Start{Now: w.now}
	for _, in := range w.p.Inputs() {
		book, _ := ledger.Restore(w.commits[in.ID.Topic].Offset, w.commits[in.ID.Topic].Metadata)
		start.Inputs = append(start.Inputs, partition.InputStart{Ledger: book, End: w.ends[in.ID.Topic]})
	}
	if w.timed {
		start.Alarms = partition.NewAlarms()
		for _, key := range keys[1:] {
			start.Alarms.Set(string(key), time.Unix(500, 0))
		}
	}
	w.p.Open(start)
	w.cut = nil
}

func (w *world) fetch(in *partition.Input, n int) {
	if w.p.Phase() != partition.Running {
		return
	}
	records, next := w.read(in, in.Position(), n)
	in.Fetched(records, next, 2000, w.now, 0)
	if in.Parked() > 0 {
		parkedRuns.Add(1)
		if w.listener.Router.Batch() != nil && w.listener.Stores == nil {
			parkedFromBatches.Add(1)
		}
	}
}

// These show that the events do park keys, ring alarms and make runs.
var parkedRuns, parkedFromBatches, ticks, inRuns atomic.Int64

func (w *world) reread(in *partition.Input, n int) {
	if from, behind, room := in.Behind(); behind && room {
		records, next := w.read(in, from, n)
		in.Reread(records, from, next)
	}
}

func (w *world) read(in *partition.Input, from int64, n int) (records []*record.Record, next int64) {
	next = w.ends[in.ID.Topic]
	for _, e := range w.events {
		if e.Offset < from || e.deleted || e.Topic != in.ID.Topic {
			continue
		} else if len(records) == n {
			next = e.Offset
			break
		}
		records = append(records, &e.Record)
	}
	return records, next
}

func (w *world) ordered(a, b []byte) bool {
	return w.listener.Order == plan.ByPartition || w.listener.Order == plan.ByKey && (a == nil) == (b == nil) && string(a) == string(b)
}

func (w *world) event(r *record.Record) *event { return w.events[r.Timestamp.Unix()] }

func (w *world) start() {
	if !w.p.Ready() {
		return
	}
	t := &turn{epoch: w.p.Epoch()}
	w.p.Next(&t.Turn)
	if t.key = t.First.Key; t.InRun() {
		inRuns.Add(1)
	}
	for i, task := range t.Tasks {
		r := task.Record
		if t.keys = append(t.keys, r.Key); slices.ContainsFunc(w.running, func(other *turn) bool {
			return slices.ContainsFunc(other.keys, func(key []byte) bool { return w.ordered(key, r.Key) })
		}) {
			w.t.Fatalf("key %q runs twice at once", r.Key)
		}
		if r.Offset == record.NoOffset {
			ticks.Add(1)
		} else if w.event(r).finished || slices.ContainsFunc(w.events, func(e *event) bool {
			// A batch may finish later records first, which then have no order with those of other topics.
			return (e.Topic == r.Topic || !w.overtaken) && e.Timestamp.Before(r.Timestamp) && !e.finished && !e.deleted && w.ordered(e.Key, r.Key) &&
				!slices.ContainsFunc(t.Tasks[:i], func(before *process.Task) bool { return w.event(before.Record) == e })
		}) {
			w.t.Fatalf("offset %d started out of turn", r.Offset)
		}
	}
	if slices.ContainsFunc(w.events, func(e *event) bool {
		return e.Timestamp.Before(t.Tasks[0].Watermark) && !e.finished && !e.deleted && e.Key != nil && t.key != nil && string(e.Key) == string(t.key)
	}) {
		w.t.Fatalf("the timers of key %q fire ahead of a record that was written before they were due", t.key)
	}
	w.running = append(w.running, t)
}

var padding = make([]byte, partition.MinCut)

func (w *world) done(i int, next process.Next) {
	t := w.running[i]
	w.running = slices.Delete(w.running, i, i+1)
	if next == process.Gather && w.listener.Router.Batch() == nil {
		next = process.Again
	}
	result := process.Result{Next: next, At: w.now.Add(time.Second), Failed: true}
	// A batch may fail for one key only. Exactly once, that key's later records may finish all the same.
	partial, failing := next == process.Again && len(t.Tasks) > 1 && w.listener.Order != plan.ByPartition && w.random.IntN(2) == 0, w.random.IntN(len(t.Tasks))
	overtakes := partial && w.listener.ExactlyOnce && !w.timed && w.random.IntN(4) == 0
	w.overtaken = w.overtaken || overtakes
	for i, task := range t.Tasks {
		task.Retries = next == process.Again && (!partial || i == failing || i > failing && !overtakes && w.ordered(t.keys[i], t.keys[failing]))
		if task.Finished = next == process.Done || partial && !task.Retries; task.Finished && task.Record.Offset != record.NoOffset {
			result.Effects = append(result.Effects, &record.Out{Next: task.Record.Timestamp.Unix(), Value: padding[:w.random.IntN(len(padding))]})
			if e := w.event(task.Record); t.epoch == w.p.Epoch() {
				e.finished = true
			}
		}
	}
	w.p.Done(&t.Turn, &result)
}

// commitSome ends the commit in progress, or begins one.
func (w *world) commitSome(limit int, succeeds bool) {
	c := w.cut
	if w.cut = nil; c == nil && w.p.Unsaved() {
		w.cut = new(w.p.Cut(limit))
		if most := max(limit, 6*partition.MinCut); w.cut.Bytes > most {
			w.t.Fatalf("a cut for %d bytes has %d", limit, w.cut.Bytes)
		}
	}
	if c == nil || !succeeds {
		return
	}
	for _, out := range c.Outs {
		if w.events[out.Next].durable {
			w.t.Fatalf("offset %d takes effect twice", out.Next)
		}
		w.events[out.Next].durable, w.stored = true, append(w.stored, w.events[out.Next])
	}
	w.p.Written(*c)
	w.p.Committed(*c)
	for _, commit := range c.Commits() {
		w.commits[commit.Topic] = commit
		w.checkCommit(commit)
	}
}

func (w *world) checkCommit(commit record.Commit) {
	book, _ := ledger.Restore(commit.Offset, commit.Metadata)
	parked, start := maps.Collect(book.Parked()), book.Start()
	for _, e := range w.events {
		if e.Topic != commit.Topic {
			continue
		}
		from, isParked := parked[map[bool]uint64{true: xxhash.Sum64(e.Key)}[e.Key != nil]]
		finished := (e.Offset < start || book.Deliver(e.Offset) == nil) && (!isParked || e.Offset < from)
		if !e.deleted && (finished != e.durable || !finished && e.Offset < commit.Offset) {
			w.t.Fatalf("the commit is wrong about offset %d, whose effect is stored: %v", e.Offset, e.durable)
		}
	}
}

func (w *world) runToTheEnd() {
	w.load()
	for range 3 * len(w.events) {
		for _, in := range w.p.Inputs() {
			w.fetch(in, 5)
			w.reread(in, 10)
			in.End(w.ends[in.ID.Topic], w.now)
		}
		w.p.Tick(w.now)
		for w.start(); len(w.running) > 0; w.start() {
			w.done(0, process.Done)
		}
		w.commitSome(partition.MinCut, true)
	}
	for topic, end := range w.ends {
		if w.commits[topic].Offset != end || w.p.Totals() != (partition.Totals{}) || w.p.WantsEnds() || !w.p.WakeAt().IsZero() {
			w.t.Fatalf("the last commit of %s is %d, want %d; left: %+v", topic, w.commits[topic].Offset, end, w.p.Totals())
		}
	}
	for i, e := range w.stored {
		if !w.overtaken && slices.ContainsFunc(w.stored[:i], func(earlier *event) bool {
			return earlier.Topic == e.Topic && earlier.Offset > e.Offset && w.ordered(earlier.Key, e.Key)
		}) {
			w.t.Fatalf("the effect of offset %d is out of order", e.Offset)
		}
	}
}

// BenchmarkBookkeeping takes records of many keys through runs.
func BenchmarkBookkeeping(b *testing.B) {
	p, records := partition.New(&plan.Listener{}, record.TopicPartition{}), make([]*record.Record, 256)
	for i := range records {
		records[i] = &record.Record{Key: fmt.Append(nil, "customer-", i)}
	}
	p.Open(partition.Start{Inputs: []partition.InputStart{{Ledger: ledger.New(0)}}})
	in := p.Inputs()[0]
	b.ReportAllocs()
	var turn partition.Turn
	for b.Loop() {
		if !p.Ready() {
			for i, r := range records {
				r.Offset = in.Position() + int64(i)
			}
			in.Fetched(records, in.Position()+int64(len(records)), 1<<20, time.Time{}, 0)
		}
		p.Next(&turn)
		turn.Tasks[0].Finished = true
		p.Done(&turn, &process.Result{})
	}
}
