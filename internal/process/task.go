package process

import (
	"cmp"
	"time"

	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/breaker"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/process/ratelimit"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
)

// Task is a record, or a [Tick], with what has happened to it. A turn has it to itself.
type Task struct {
	Record *record.Record
	// Since is when the record began to wait for its batch. Zero ends that wait.
	Since time.Time
	// Fetched is a [clock.Sequence] that is no earlier than the record's fetch, or 0 until its first turn.
	Fetched uint64
	// Watermark is the time up to which the key's wall-clock timers fire before the task.
	Watermark time.Time
	// Entry is nil unless the listener hands over by time.
	Entry *order.Entry
	// Muted is set if the task is handled again to rebuild state, and must not emit again.
	Muted bool
	// Finished is set once the task needs no further turn.
	Finished bool
	// Retries is set if the task has failed in a batch, and is to be tried again. Its lane may clear it.
	Retries bool

	// handler is set once the record is routed, so that filters run once.
	handler *plan.Handler
	timing
	// due is when a record of a retry topic may be handled, once that is known.
	due   time.Time
	place ratelimit.Place
	// failures counts the attempts used up. outages counts the other times that
	// the record was put off, for their back-off.
	failures, outages int
	judged            breaker.Failures
	// batchLimit, unless 0, is the most records in a batch that starts with this one.
	batchLimit int
	// stackLogged is set once a panic's stack is in the log. The next attempt would repeat it.
	stackLogged bool
	// last is the latest failure, if any.
	last *failure.Error
	// cause is set once the record is bound for the dead-letter topic.
	cause *failure.Error
}

// Condemned returns a task that dead-letters its record without calling a handler.
func Condemned(r *record.Record, cause error) Task {
	return Task{Record: r, cause: failure.New(failure.Permanent, cause)}
}

// Trouble returns the latest failure, or nil, and how many there have been.
func (t *Task) Trouble() (last *failure.Error, count int) {
	t = cmp.Or(t.firing, t)
	return cmp.Or(t.cause, t.last), t.failures + t.outages
}

// GiveUp has the task's next turn dead-letter it with its latest failure, and reports whether there is one.
func (t *Task) GiveUp() bool {
	if t.firing != nil {
		t = t.firing
	} else if t.Record.Offset == record.NoOffset {
		return false
	}
	t.cause = cmp.Or(t.cause, t.last)
	return t.cause != nil
}

func (t *Task) tried() bool { return t.failures > 0 || t.outages > 0 || t.cause != nil }

// Result is what came of a turn. Its effects count together with the tasks that it has finished.
type Result struct {
	Effects []*record.Out
	// Cell, unless nil, has the turn's changes to the state, and is in use until they are taken.
	Cell *store.Cell
	// Step, unless 0, is the number under which the database has those and the effects.
	Step int64
	// Next says when the tasks that are left in the lane get a turn.
	Next Next
	At   time.Time
	// Failed is set if the lane waits after a failure, rather than for its turn under a limit.
	Failed bool
	// Wake, unless nil, replaces the time at which the key needs a [Tick].
	Wake *time.Time
	// Deadline, unless nil, replaces when its first is due in time order.
	Deadline *time.Time
	// Took is how long the handler ran.
	Took time.Duration
}

// Next is what follows a turn. Where a batch's records differ, the later value counts.
type Next int

const (
	// Done lets the lane go on at once.
	Done Next = iota
	// Gather waits until At, or until the lane has more records for its batch.
	Gather
	// Again waits until At.
	Again
	// Hold stops the whole partition, until an operator gives up on the record.
	Hold
	// Abandoned leaves the lane to the partition's next owner.
	Abandoned
)

// join adds what came of another record of the same batch.
func (r *Result) join(other Result) {
	r.Effects, r.Next = append(r.Effects, other.Effects...), max(r.Next, other.Next)
	if r.Failed = r.Failed || other.Failed; other.At.After(r.At) {
		r.At = other.At
	}
}
