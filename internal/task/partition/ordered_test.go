package partition_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/ledger"
	"github.com/headwater/headwater/internal/task/partition"
)

// timedWorld plays owner after owner of a partition in time order. Each handled record emits one with its number.
type timedWorld struct {
	t        *testing.T
	random   *rand.Rand
	listener *plan.Listener
	p        *partition.Partition
	dir      string
	logs     map[string][]*timedEvent
	// byKey has the punctual records in the order that they must have.
	byKey map[string][]*timedEvent
	all   []*timedEvent

	running []*turn
	commits map[string]record.Commit
	note    []byte
	mark    record.Time
	// deadlines are each key's first as the owner has them, and stored as Kafka has.
	deadlines, stored map[string]time.Time
	seen              *timedCounts
}

type timedCounts struct{ spilled, parked, late, ticks int }

type timedEvent struct {
	record.Record
	at                      time.Time
	origin                  order.Origin
	late, finished, durable bool
}

const (
	timedLimit    = 4 << 10
	timedLateness = 20 * time.Second
)

func TestRecordsAreHandedOverOnceAndInTimeOrderThroughAnyInterleaving(t *testing.T) {
	var seen timedCounts
	dir := t.TempDir()
	for seed := range uint64(80) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			w := &timedWorld{t: t, random: rand.New(rand.NewPCG(seed, 2)), dir: dir, seen: &seen, logs: map[string][]*timedEvent{}, byKey: map[string][]*timedEvent{},
				commits: map[string]record.Commit{}, stored: map[string]time.Time{}}
			w.write(seed%2 == 0)
			defer w.p.Drop()
			w.load()
			for range 1500 {
				w.step()
			}
			w.finish()
		})
	}
	if min(seen.spilled, seen.parked, seen.late, seen.ticks) < 20 {
		t.Errorf("too little has happened: %+v", seen)
	}
}

// write fills a step's topic from three tasks at different speeds, or else one or two topics with times that are out of order.
func (w *timedWorld) write(step bool) {
	w.listener = &plan.Listener{Time: &plan.TimeOrder{Lateness: timedLateness, Step: step}, Feeds: []string{"next"}}
	ids := []record.TopicPartition{{Topic: "a"}, {Topic: "b"}}[:1+w.random.IntN(2)]
	if step {
		w.listener.Time.After, ids = []string{"before"}, ids[:1]
	}
	add := func(id record.TopicPartition, e *timedEvent) {
		e.TopicPartition, e.Offset, w.logs[id.Topic] = id, int64(len(w.logs[id.Topic])), append(w.logs[id.Topic], e)
	}
	latest, marks := make([]int64, 3), make([]int64, 3)
	mark := func(task int, at int64) {
		topic := new(record.Topic)
		topic.Learn(record.Facts{Partitions: 1})
		m := order.Mark{Group: "before", Tasks: 3, Times: []order.TaskTime{{Task: int32(task), Time: record.TimeOf(time.Unix(at, 0))}}}
		add(ids[0], &timedEvent{Record: record.Record{Headers: m.Records(topic)[0].Headers}})
		marks[task] = at
	}
	for n := range 300 {
		source := w.random.IntN(len(ids))
		if step {
			source = w.random.IntN(1 + w.random.IntN(3))
		}
		at := latest[source] + 2 - w.random.Int64N(1+w.random.Int64N(4)*w.random.Int64N(9))
		e := &timedEvent{Record: record.Record{Key: []byte{byte('a' + w.random.IntN(5))}, Value: []byte(fmt.Sprint(n))}, at: time.Unix(at, 0)}
		if step {
			e.origin, e.late = order.Origin{Topic: "a", Partition: int32(source), Offset: int64(n)}, at < slices.Min(marks) && !slices.Contains(marks, 0)
			e.Headers = []record.Header{order.Stamp{Time: record.TimeOf(e.at), Origin: e.origin}.Header()}
			if add(ids[0], e); w.random.IntN(6) == 0 && latest[source] > 10 {
				mark(source, latest[source]-10)
			}
		} else {
			e.Time, e.late = record.TimeOf(e.at), len(w.logs[ids[source].Topic]) > 0 && at < latest[source]-int64(timedLateness/time.Second)
			add(ids[source], e)
			e.origin = order.Origin{Topic: e.Topic, Offset: e.Offset}
		}
		if w.all = append(w.all, e); at > latest[source] || !step && e.Offset == 0 {
			latest[source] = at
		}
		if !e.late {
			w.byKey[string(e.Key)] = append(w.byKey[string(e.Key)], e)
		}
	}
	for _, events := range w.byKey {
		slices.SortFunc(events, func(a, b *timedEvent) int {
			return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.origin.Topic, b.origin.Topic), cmp.Compare(a.origin.Partition, b.origin.Partition), cmp.Compare(a.origin.Offset, b.origin.Offset))
		})
	}
	// What ends each input is never handed over.
	for i := range 3 {
		if step {
			mark(i, 10_000)
		} else if i < len(ids) {
			add(ids[i], &timedEvent{Record: record.Record{Key: []byte("end"), Time: record.TimeOf(time.Unix(10_000, 0))}})
		}
	}
	w.p = partition.New(w.listener, ids...)
}

func (w *timedWorld) step() {
	switch n, in := w.random.IntN(200), w.p.Inputs()[w.random.IntN(len(w.p.Inputs()))]; {
	case n < 25:
		w.fetch(in, w.random.IntN(30))
	case n < 90:
		w.start()
	case n < 165 && len(w.running) > 0:
		w.done(w.random.IntN(len(w.running)), w.random.IntN(8) == 0)
	case n < 172:
		w.p.Tick(time.Unix(1, 0))
	case n < 174:
		in.Shed()
	case n < 197:
		w.commit()
	case n < 198:
		w.p.Halt()
	default:
		w.load()
	}
	if p := w.p.Progress(); p != nil && p.Spilled > 0 {
		if w.seen.spilled++; p.Held > 2*timedLimit {
			w.t.Fatalf("%d bytes wait in memory", p.Held)
		}
	}
}

func (w *timedWorld) load() {
	w.p.Drop()
	w.p.Load()
	note, err := order.ParseNote(w.note)
	if err != nil {
		w.t.Fatal(err)
	}
	start := partition.Start{Ordered: &partition.Ordered{Note: note, Failed: func(err error) { w.t.Error(err) }}, Alarms: partition.NewAlarms()}
	start.Ordered.Space.Limit, start.Ordered.Space.Dirs, w.deadlines = timedLimit, []string{w.dir}, map[string]time.Time{}
	for key, at := range w.stored {
		w.deadlines[key] = at
		start.Ordered.Deadlines.Set(key, at)
	}
	for _, in := range w.p.Inputs() {
		book, _ := ledger.Restore(w.commits[in.ID.Topic].Offset, w.commits[in.ID.Topic].Metadata)
		start.Inputs = append(start.Inputs, partition.InputStart{Ledger: book, End: int64(len(w.logs[in.ID.Topic]))})
	}
	for _, e := range w.all {
		e.finished = e.durable
	}
	w.p.Open(start)
}

func (w *timedWorld) fetch(in *partition.Input, n int) {
	if w.p.Phase() != partition.Running || in.Full() {
		return
	}
	var records []*record.Record
	log := w.logs[in.ID.Topic][in.Position():]
	for _, e := range log[:min(n, len(log))] {
		records = append(records, new(e.Record))
	}
	in.Fetched(records, in.Position()+int64(len(records)), 2000, time.Unix(20_000, 0), 1)
}

func (w *timedWorld) start() {
	if w.p.Ready() {
		t := &turn{epoch: w.p.Epoch()}
		w.p.Next(&t.Turn)
		w.running = append(w.running, t)
	}
}

// done fires the key's deadline if that is due, and else handles the record, which may set one.
func (w *timedWorld) done(i int, fails bool) {
	t := w.running[i]
	w.running = slices.Delete(w.running, i, i+1)
	task, result := t.Tasks[0], process.Result{}
	key := string(task.Record.Key)
	switch due := w.deadlines[key]; {
	case t.epoch != w.p.Epoch():
	case fails:
		result = process.Result{Next: process.Again, At: time.Unix(1, 0), Failed: true}
	case !due.IsZero() && record.TimeOf(due) <= task.Entry.Until:
		if next := w.unfinished(key); next != nil && next.at.Before(due) {
			w.t.Fatalf("the deadline of %s at %v fires before its record of %v", key, due.Unix(), next.at.Unix())
		} else if record.TimeOf(due)-1 < w.mark {
			w.t.Fatalf("the deadline of %s at %v is behind the mark", key, due.Unix())
		}
		delete(w.deadlines, key)
		result.Deadline = new(time.Time)
	case task.Record.Offset == record.NoOffset:
		task.Finished, result.Deadline = true, &due
		w.seen.ticks++
	default:
		w.handle(task, &result)
	}
	w.p.Done(&t.Turn, &result)
}

func (w *timedWorld) unfinished(key string) *timedEvent {
	if i := slices.IndexFunc(w.byKey[key], func(e *timedEvent) bool { return !e.finished }); i >= 0 {
		return w.byKey[key][i]
	}
	return nil
}

func (w *timedWorld) handle(task *process.Task, result *process.Result) {
	e, key := w.logs[task.Record.Topic][task.Record.Offset], string(task.Record.Key)
	switch next := w.unfinished(key); {
	case e.finished:
		w.t.Fatalf("record %s is handled twice", e.Value)
	case task.Entry.Late > 0 && !e.late:
		w.t.Fatalf("record %s is punctual, and called late", e.Value)
	case task.Entry.Late > 0:
		w.seen.late++
	case e.late && (next != nil && next.at.Before(e.at) || slices.ContainsFunc(w.byKey[key], func(o *timedEvent) bool { return o.finished && o.at.After(e.at) })):
		// Only a parked key can still take a late record, in its place.
		w.t.Fatalf("record %s is late, and handled out of order", e.Value)
	case !e.late && next != e:
		w.t.Fatalf("record %s of %v is handled before %s of %v", e.Value, e.at.Unix(), next.Value, next.at.Unix())
	case record.TimeOf(e.at) < w.mark:
		w.t.Fatalf("record %s is behind the mark", e.Value)
	case w.deadlines[key].IsZero() && w.random.IntN(3) == 0:
		w.deadlines[key] = e.at.Add(time.Duration(1+w.random.IntN(5)) * time.Second)
		result.Deadline = new(w.deadlines[key])
	}
	e.finished, task.Finished = true, true
}

func (w *timedWorld) commit() {
	if w.p.Notice(time.Unix(1, 0)); !w.p.Unsaved() {
		return
	}
	cut := w.p.Cut(1 << 20)
	for _, c := range cut.Commits() {
		w.commits[c.Topic] = c
	}
	if note := cut.Note(); note != nil {
		w.note, w.seen.parked = note.Encode(), w.seen.parked+len(note.Parked)
	}
	for _, e := range w.all {
		e.durable = e.finished
	}
	clear(w.stored)
	for key, at := range w.deadlines {
		w.stored[key] = at
	}
	w.mark = max(w.mark, cut.Mark())
	w.p.Written(cut)
	w.p.Committed(cut)
}

func (w *timedWorld) finish() {
	w.load()
	for range 2000 {
		for _, in := range w.p.Inputs() {
			w.fetch(in, 50)
		}
		if w.start(); len(w.running) > 0 {
			w.done(0, false)
		}
	}
	w.commit()
	if i := slices.IndexFunc(w.all, func(e *timedEvent) bool { return !e.durable }); i >= 0 {
		w.t.Fatalf("record %s is never handled", w.all[i].Value)
	} else if len(w.deadlines) > 0 || w.mark < record.TimeOf(time.Unix(9000, 0)) {
		w.t.Fatalf("the deadlines %v are left, and the mark is at %v", w.deadlines, w.mark.UTC())
	}
	for topic, log := range w.logs {
		if w.commits[topic].Offset < int64(len(log))-1 {
			w.t.Errorf("the commit of %s is at %d of %d", topic, w.commits[topic].Offset, len(log))
		}
	}
}

func TestInTimeOrderLittleIsInFlightYetEveryWorkerGetsATurn(t *testing.T) {
	const keys, workers = 600, 200
	id := record.TopicPartition{Topic: "a"}
	p := partition.New(&plan.Listener{Time: &plan.TimeOrder{}}, id)
	ordered := &partition.Ordered{Failed: func(err error) { t.Error(err) }}
	ordered.Space.Limit = 1 << 20
	p.Load()
	p.Open(partition.Start{Inputs: []partition.InputStart{{Ledger: ledger.New(0)}}, Ordered: ordered})
	defer p.Drop()
	var records []*record.Record
	for i := range int64(keys) {
		records = append(records, &record.Record{TopicPartition: id, Offset: i, Key: fmt.Append(nil, i), Time: record.TimeOf(time.Unix(1+i, 0))})
	}
	p.Inputs()[0].Fetched(records, keys, 1<<20, time.Now(), 1)
	for running := range workers {
		if inFlight := p.Totals().InFlight; !p.Ready() || inFlight > running+20 {
			t.Fatalf("with %d handlers running, %d records are in flight", running, inFlight)
		}
		p.Next(new(partition.Turn))
		p.Refill()
	}
}
