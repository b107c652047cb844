package engine

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/ops/metrics"
	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/internal/state/store"
	"github.com/headwater/headwater/internal/task/partition"
)

// noteKey is that of a partition's [order.Note] in the changelog.
var noteKey = store.Key{Store: order.Store}

// spillDirs are where records wait once they outgrow their memory.
func spillDirs(s Settings) []string {
	return slices.DeleteFunc([]string{s.StateDir, os.TempDir()}, func(dir string) bool { return dir == "" })
}

// ordered reads what a partition in time order goes on from, before its store has other users. It is nil for any other.
func (r *restorer) ordered(state store.Store, set *partitions) (*partition.Ordered, error) {
	if r == nil || r.listener.Time == nil {
		return nil, nil
	}
	o := &partition.Ordered{Failed: r.halt}
	o.Space.Limit, o.Space.Dirs = set.maxBytes/2/int(r.topic.Facts().Partitions), set.spillDirs
	stored, err := state.Get(noteKey)
	if err == nil {
		o.Note, err = order.ParseNote(stored.Data)
	}
	if stored, _ = state.Get(changelog.RebuildKey); err == nil {
		o.Emitted, err = order.ParseNote(changelog.ParseRebuild(stored.Data).Order)
	}
	if err == nil && r.listener.InTimeOrder() && r.listener.Timed() {
		err = timeline.FirstDeadlines(state, o.Deadlines.Set)
	}
	if err != nil {
		return nil, fmt.Errorf("restoring from %s: %w", r.topic.Name, err)
	}
	return o, nil
}

// withNote adds a cut's note to its changelog records, before the last, which has its inputs.
func (c cut) withNote(state []*record.Out) []*record.Out {
	if c.Note() == nil || len(state) == 0 {
		return state
	}
	last := state[len(state)-1]
	return append(state[:len(state)-1], &record.Out{Topic: last.Topic, Partition: last.Partition, Key: noteKey.Bytes(), Value: c.Note().Encode(), Change: true}, last)
}

// marks returns one for each partition of each step that the listener feeds, for all of the cuts that have advanced. They follow the cuts' records.
func (c *committer) marks(cuts []cut) (outs []*record.Out) {
	l := c.set.listener
	mark := order.Mark{Group: l.Group}
	for _, cut := range cuts {
		if cut.Mark() != 0 {
			mark.Tasks, mark.Times = int(c.changelog.Facts().Partitions), append(mark.Times, order.TaskTime{Task: cut.of.id.Partition, Time: cut.Mark()})
		}
	}
	for i := 0; i < len(l.Feeds) && len(mark.Times) > 0; i++ {
		outs = append(outs, mark.Records(c.clusters.Topic(l.Feeds[i]))...)
	}
	return outs
}

// clockInterval is how often the clock moves a listener's watermarks, each time with a commit: a tenth of its
// lateness, within bounds. It is 0 if the clock does not.
func clockInterval(l *plan.Listener) time.Duration {
	if l.Time == nil || !l.Time.Clock || l.Time.Step {
		return 0
	}
	return min(max(l.Time.Lateness/10, 50*time.Millisecond), cluster.RoundInterval)
}

// Watermark is how far a partition in time order has come.
type Watermark struct {
	record.TopicPartition
	partition.Progress
	// HeldBy names an input or a task before the step, and Why says in words what keeps it from moving.
	HeldBy, Why string
}

// watermarks are those of the running partitions, earliest first.
func (e *Engine) watermarks() (all []Watermark) {
	if e.listener.Time == nil {
		return nil
	}
	each(e.set.assigned(), func(o *assignedPartition) {
		if p := o.Progress(); p != nil {
			w := Watermark{TopicPartition: o.id, Progress: *p}
			w.explain(e.listener.Time)
			all = append(all, w)
		}
	})
	slices.SortStableFunc(all, func(a, b Watermark) int { return a.Watermark.Compare(b.Watermark) })
	return all
}

func (w *Watermark) explain(t *plan.TimeOrder) {
	switch w.HeldBy = w.Input.String(); {
	case w.NoRoom:
		w.HeldBy, w.Why = w.String(), "its handlers are behind"
	case t.Step && w.Task < 0:
		w.HeldBy, w.Why = w.Group, "listener "+w.Group+" has sent no mark"
	case t.Step:
		w.HeldBy, w.Why = fmt.Sprint(w.Group, "/", w.Task), fmt.Sprintf("partition %d of listener %s has got no further", w.Task, w.Group)
	case w.Unread:
		w.Why = w.HeldBy + " has records that are not read yet, or an open transaction"
	case t.Clock:
		w.Why = "it follows the clock"
	default:
		w.Why = w.HeldBy + " is silent"
	}
}

// watermarkMetrics is nil unless a partition runs in time order.
func (e *Engine) watermarkMetrics() (m *metrics.Watermark) {
	for _, w := range e.watermarks() {
		if m == nil {
			m = &metrics.Watermark{Time: w.Watermark, HeldBy: w.HeldBy}
		}
		m.Waiting, m.Held, m.Spilled = m.Waiting+w.Waiting, m.Held+w.Held, m.Spilled+w.Spilled
	}
	return m
}
