package scheduler_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/headwater/headwater/internal/engine/ledger"
	"github.com/headwater/headwater/internal/engine/scheduler"
)

func TestNoKeyAndEmptyKeyAreDifferentLanes(t *testing.T) {
	var s scheduler.Scheduler[string]
	p := s.NewPartition(scheduler.ByKey)
	p.Add(nil, "null 1")
	p.Add([]byte{}, "empty")
	p.Add(nil, "null 2")
	if got := startAll(&s); !slices.Equal(got, []string{"null 1", "empty"}) {
		t.Fatalf("started %v", got)
	}
}

func TestPartitionsTakeTurns(t *testing.T) {
	var s scheduler.Scheduler[string]
	a, b := s.NewPartition(scheduler.Unordered), s.NewPartition(scheduler.Unordered)
	for range 3 {
		a.Add([]byte("k"), "a")
	}
	b.Add([]byte("k"), "b")
	if got := startAll(&s); !slices.Equal(got, []string{"a", "b", "a", "a"}) {
		t.Fatalf("started %v", got)
	}
}

func startAll(s *scheduler.Scheduler[string]) (started []string) {
	for s.Ready() {
		_, item := s.Next()
		started = append(started, item)
	}
	return started
}

// The property test plays owner after owner of a few partitions, choosing each
// step at random, and compares with what it knows to be finished.

type event struct {
	offset            int64
	key               []byte
	finished, deleted bool
	// durable is set once a commit has covered the event's finish.
	durable bool
}

type log struct {
	events   []*event
	end      int64
	commit   int64
	metadata string
	owner    *owner
}

type owner struct {
	log      *log
	ledger   *ledger.Ledger
	lanes    *scheduler.Partition[*job]
	next     int
	inFlight []*job
}

type job struct {
	owner         *owner
	event         *event
	entry         *ledger.Entry
	lane          *scheduler.Lane[*job]
	running, held bool
}

type world struct {
	t         *testing.T
	rng       *rand.Rand
	order     scheduler.Order
	scheduler scheduler.Scheduler[*job]
	logs      []*log
}

func TestEveryRecordIsHandledOnceAndInOrderThroughAnyInterleaving(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			w := newWorld(t, seed)
			for range 1500 {
				w.step()
			}
			w.runToTheEnd()
		})
	}
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{t: t, rng: rand.New(rand.NewPCG(seed, 1)), order: scheduler.Order(seed % 3)}
	keys := [][]byte{nil, {}, {'a'}, {'b'}, {'c'}, {'d'}}
	for range 2 {
		l := &log{}
		for range 120 {
			if w.rng.IntN(4) == 0 {
				l.end += w.rng.Int64N(1 << w.rng.IntN(30))
			}
			l.events = append(l.events, &event{offset: l.end, key: keys[w.rng.IntN(len(keys))]})
			l.end++
		}
		l.end += w.rng.Int64N(3)
		w.logs = append(w.logs, l)
		w.assign(l)
	}
	return w
}

func (w *world) step() {
	l := w.logs[w.rng.IntN(len(w.logs))]
	switch n := w.rng.IntN(100); {
	case n < 35:
		w.poll(l.owner)
	case n < 60:
		w.start()
	case n < 92 && len(l.owner.inFlight) > 0:
		w.advance(l.owner.inFlight[w.rng.IntN(len(l.owner.inFlight))], w.rng.IntN(4) == 0)
	case n < 98:
		w.commit(l)
	default:
		w.revoke(l, n == 99)
	}
	w.checkNothingWaitsNeedlessly()
}

func (w *world) assign(l *log) {
	book, _ := ledger.Restore(l.commit, l.metadata)
	l.owner = &owner{log: l, ledger: book, lanes: w.scheduler.NewPartition(w.order)}
	for l.owner.next < len(l.events) && l.events[l.owner.next].offset < l.commit {
		l.owner.next++
	}
}

func (w *world) poll(o *owner) {
	if o.next == len(o.log.events) {
		o.ledger.Advance(o.log.end)
		return
	}
	e := o.log.events[o.next]
	if o.next++; e.deleted {
		return
	}
	entry := o.ledger.Deliver(e.offset)
	if (entry == nil) != e.finished {
		w.t.Fatalf("offset %d: finished is %v, but the ledger skips it: %v", e.offset, e.finished, entry == nil)
	}
	if entry != nil {
		j := &job{owner: o, event: e, entry: entry}
		o.inFlight = append(o.inFlight, j)
		o.lanes.Add(e.key, j)
	}
}

func (w *world) sameLane(a, b *event) bool {
	return w.order == scheduler.ByPartition ||
		w.order == scheduler.ByKey && (a.key == nil) == (b.key == nil) && string(a.key) == string(b.key)
}

// blocked reports whether an earlier record of the job's lane is unfinished.
func (w *world) blocked(j *job) bool {
	return slices.ContainsFunc(j.owner.log.events, func(e *event) bool {
		return e.offset < j.event.offset && !e.finished && !e.deleted && w.sameLane(e, j.event)
	})
}

func (w *world) start() {
	if !w.scheduler.Ready() {
		return
	}
	lane, j := w.scheduler.Next()
	if j.owner != j.owner.log.owner || j.running || j.held || j.event.finished || w.blocked(j) {
		w.t.Fatalf("offset %d started out of turn: %+v", j.event.offset, j)
	}
	j.lane, j.running = lane, true
}

func (w *world) advance(j *job, fail bool) {
	switch {
	case j.held:
		j.held = false
		j.lane.Release()
	case j.running && fail:
		j.running, j.held = false, true
		j.lane.Hold()
	case j.running:
		j.running, j.event.finished = false, true
		j.lane.Done()
		j.owner.ledger.Finish(j.entry)
		j.owner.inFlight = slices.DeleteFunc(j.owner.inFlight, func(other *job) bool { return other == j })
	}
}

func (w *world) commit(l *log) {
	l.commit, l.metadata = l.owner.ledger.Offset(), l.owner.ledger.Metadata()
	for _, e := range l.events {
		if e.durable = e.finished; e.offset < l.commit && !e.finished && !e.deleted {
			w.t.Fatalf("commit %d passes unfinished offset %d", l.commit, e.offset)
		}
	}
}

func (w *world) revoke(l *log, crash bool) {
	l.owner.lanes.Halt()
	for _, j := range slices.Clone(l.owner.inFlight) {
		w.advance(j, w.rng.IntN(3) == 0)
	}
	if n := l.owner.lanes.Running(); n != 0 {
		w.t.Fatalf("%d lanes still count as running", n)
	}
	if !crash {
		w.commit(l)
	}
	for _, e := range l.events {
		e.finished = e.durable
		// Compaction may take any record between two owners.
		e.deleted = e.deleted || w.rng.IntN(100) == 0
	}
	w.assign(l)
}

func (w *world) checkNothingWaitsNeedlessly() {
	if w.scheduler.Ready() {
		return
	}
	for _, l := range w.logs {
		for _, j := range l.owner.inFlight {
			if !j.running && !j.held && !w.blocked(j) {
				w.t.Fatalf("offset %d could run, but is not offered", j.event.offset)
			}
		}
	}
}

func (w *world) runToTheEnd() {
	for _, l := range w.logs {
		for range len(l.events) + 1 {
			w.poll(l.owner)
		}
	}
	for _, l := range w.logs {
		for turns := 0; len(l.owner.inFlight) > 0; turns++ {
			if turns > 10_000 {
				w.t.Fatal("records are stuck")
			}
			w.start()
			w.advance(l.owner.inFlight[0], false)
		}
		if w.commit(l); l.commit != l.end {
			w.t.Fatalf("the last commit is %d, want the end %d", l.commit, l.end)
		}
	}
}
