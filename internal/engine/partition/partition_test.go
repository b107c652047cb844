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

	"github.com/headwater/headwater/internal/engine/ledger"
	"github.com/headwater/headwater/internal/engine/partition"
	"github.com/headwater/headwater/internal/handle"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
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

	events  []*event
	end     int64
	commit  record.Commit
	running []*turn
	// cut is the commit in progress, and stored has the offsets of the effects that Kafka holds.
	cut    *partition.Cut
	stored []int64
}

type turn struct {
	partition.Turn
	key   []byte
	epoch uint64
}

func TestEveryRecordTakesEffectOnceAndInOrderThroughAnyInterleaving(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			w := newWorld(t, seed)
			for range 1500 {
				w.step()
			}
			w.runToTheEnd()
		})
	}
	if parkedRuns.Load() < 100 {
		t.Error("hardly a key was parked")
	}
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{t: t, random: rand.New(rand.NewPCG(seed, 1)), listener: &plan.Listener{Order: plan.Order(seed % 3)}, now: time.Unix(1, 0)}
	if seed%4 == 0 {
		w.listener.Router.Fallback = &plan.Handler{Batch: &plan.Batch{Records: 4, Bytes: 100}}
	}
	keys := [][]byte{nil, {}, {'a'}, {'b'}, {'c'}, {'d'}}
	for range 200 {
		if w.random.IntN(4) == 0 {
			w.end += w.random.Int64N(1 << w.random.IntN(30))
		}
		w.events = append(w.events, &event{Record: record.Record{Offset: w.end, Key: keys[w.random.IntN(len(keys))]}})
		w.end++
	}
	w.end += w.random.Int64N(3)
	w.p = partition.New(record.TopicPartition{}, w.listener)
	w.load()
	return w
}

func (w *world) step() {
	switch n := w.random.IntN(200); {
	case n < 20:
		w.fetch(w.random.IntN(8))
	case n < 30:
		w.reread(w.random.IntN(20))
	case n < 90:
		w.start()
	case n < 160 && len(w.running) > 0:
		w.done(w.random.IntN(len(w.running)), handle.Next(max(0, w.random.IntN(8)-5)))
	case n < 175:
		w.now = w.now.Add(time.Second)
		w.p.Tick(w.now)
	case n < 177:
		w.p.Notice(w.now)
	case n < 178:
		w.p.Shed()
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
	book, _ := ledger.Restore(w.commit.Offset, w.commit.Metadata)
	w.p.Open(partition.Start{Ledger: book, Now: w.now})
	w.cut = nil
}

func (w *world) fetch(n int) {
	if w.p.Phase() != partition.Running {
		return
	}
	records, next := w.read(w.p.Position(), n)
	w.p.Fetched(records, next, 2000, w.now)
	if parked, _ := w.p.Parked(); parked > 0 {
		parkedRuns.Add(1)
	}
}

// parkedRuns shows that the events do park keys.
var parkedRuns atomic.Int64

func (w *world) reread(n int) {
	if from, behind, room := w.p.Behind(); behind && room {
		records, next := w.read(from, n)
		w.p.Reread(records, from, next)
	}
}

func (w *world) read(from int64, n int) (records []*record.Record, next int64) {
	next = w.end
	for _, e := range w.events {
		if e.Offset < from || e.deleted {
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

func (w *world) event(offset int64) *event {
	return w.events[slices.IndexFunc(w.events, func(e *event) bool { return e.Offset == offset })]
}

func (w *world) start() {
	if !w.p.Ready() {
		return
	}
	t := &turn{epoch: w.p.Epoch()}
	w.p.Next(&t.Turn)
	t.key = t.First.Key
	if slices.ContainsFunc(w.running, func(other *turn) bool { return w.ordered(other.key, t.key) }) {
		w.t.Fatalf("key %q runs twice at once", t.key)
	}
	if w.event(t.First.Offset).finished || slices.ContainsFunc(w.events, func(e *event) bool {
		return e.Offset < t.First.Offset && !e.finished && !e.deleted && w.ordered(e.Key, t.key)
	}) {
		w.t.Fatalf("offset %d started out of turn", t.First.Offset)
	}
	w.running = append(w.running, t)
}

var padding = make([]byte, partition.MinCut)

func (w *world) done(i int, next handle.Next) {
	t := w.running[i]
	w.running = slices.Delete(w.running, i, i+1)
	if next == handle.Gather && w.listener.Router.Batch() == nil {
		next = handle.Again
	}
	result := handle.Result{Next: next, At: w.now.Add(time.Second), Failed: true}
	for _, task := range t.Tasks {
		if task.Finished = next == handle.Done; task.Finished {
			result.Effects = append(result.Effects, &record.Out{Next: task.Record.Offset, Value: padding[:w.random.IntN(len(padding))]})
			if e := w.event(task.Record.Offset); t.epoch == w.p.Epoch() {
				e.finished = true
			}
		}
	}
	w.p.Done(&t.Turn, result)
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
		if w.event(out.Next).durable {
			w.t.Fatalf("offset %d takes effect twice", out.Next)
		}
		w.event(out.Next).durable, w.stored = true, append(w.stored, out.Next)
	}
	w.commit = c.Commit()
	w.p.Written(*c)
	w.p.Committed(*c)
	book, _ := ledger.Restore(w.commit.Offset, w.commit.Metadata)
	parked, start := maps.Collect(book.Parked()), book.Start()
	for _, e := range w.events {
		from, isParked := parked[map[bool]uint64{true: xxhash.Sum64(e.Key)}[e.Key != nil]]
		finished := (e.Offset < start || book.Deliver(e.Offset) == nil) && (!isParked || e.Offset < from)
		if !e.deleted && (finished != e.durable || !finished && e.Offset < w.commit.Offset) {
			w.t.Fatalf("the commit is wrong about offset %d, whose effect is stored: %v", e.Offset, e.durable)
		}
	}
}

func (w *world) runToTheEnd() {
	w.load()
	for range 3 * len(w.events) {
		w.fetch(5)
		w.reread(10)
		for w.start(); len(w.running) > 0; w.start() {
			w.done(0, handle.Done)
		}
		w.commitSome(partition.MinCut, true)
	}
	if w.commit.Offset != w.end || w.p.Totals() != (partition.Totals{}) {
		w.t.Fatalf("the last commit is %d, want %d; left: %+v", w.commit.Offset, w.end, w.p.Totals())
	}
	for i, offset := range w.stored {
		if slices.ContainsFunc(w.stored[:i], func(earlier int64) bool {
			return earlier > offset && w.ordered(w.event(earlier).Key, w.event(offset).Key)
		}) {
			w.t.Fatalf("the effect of offset %d is out of order", offset)
		}
	}
}

// BenchmarkBookkeeping takes records of many keys through the ledger and their lanes.
func BenchmarkBookkeeping(b *testing.B) {
	p, records := partition.New(record.TopicPartition{}, &plan.Listener{}), make([]*record.Record, 256)
	for i := range records {
		records[i] = &record.Record{Key: fmt.Append(nil, "customer-", i)}
	}
	p.Open(partition.Start{Ledger: ledger.New(0)})
	b.ReportAllocs()
	var turn partition.Turn
	for b.Loop() {
		if !p.Ready() {
			for i, r := range records {
				r.Offset = p.Position() + int64(i)
			}
			p.Fetched(records, p.Position()+int64(len(records)), 1<<20, time.Time{})
		}
		p.Next(&turn)
		turn.Tasks[0].Finished = true
		p.Done(&turn, handle.Result{})
	}
}
