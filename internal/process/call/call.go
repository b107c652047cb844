package call

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
)

// Scope is what all calls of one listener share.
type Scope struct {
	Listener *plan.Listener
	// Topics finds a topic by its declared name.
	Topics    map[string]*record.Topic
	Changelog *record.Topic
	// MaxEffectBytes limits what one call may emit and write.
	MaxEffectBytes int
	Log            *zap.Logger
	Clock          clock.Clock
	// Workers may be nil.
	Workers Workers
}

// Turn is what a call has besides its record.
type Turn struct {
	// State is the partition's, and nil without any.
	State *store.Cells
	// Batch has the records that a batch handler gets, of which the call's is the first.
	Batch *Batch
	// Times are new for each call, and nil without windows or timers.
	Times *Times
	// Fetched is a [clock.Sequence] that is no earlier than the fetch of the call's records.
	Fetched uint64
	// Muted drops the emits, which Kafka has from an earlier reading.
	Muted bool
}

// Call is the context that a handler runs in.
type Call struct {
	context.Context
	Record *record.Record
	scope  *Scope
	Turn

	acksLater atomic.Bool
	// changes counts those to the state, and the call's end as one more.
	changes atomic.Uint32

	// mu guards the rest, and the state of the record's key, against goroutines
	// that the handler starts.
	mu    sync.Mutex
	ended bool
	// held is nil until the first effect, so that a call without one stays small.
	held *held
	// cell is that of the record's key, once the call has needed it. It had that many writes before.
	cell   *store.Cell
	writes int32
	// bytes counts the effects and the changes.
	bytes int
}

// place is an entry of the call's key.
type place struct{ store, field string }

// held is what few calls have.
type held struct {
	refused *failure.Error
	effects []*record.Out
	// lent names the stores whose own values the handler has seen.
	lent []string
	// extra has the entries that it has read with fields which their type lacks.
	extra map[place][]byte
	// ack is nil unless the result comes after the handler has returned.
	ack *acknowledgement

	firstEffects [4]*record.Out
}

// Batch is the records of one call.
type Batch struct {
	Records []*record.Record
	// Events has the event times of those that have one.
	Events map[*record.Record]time.Time
	// Entries go with the records of a listener that hands over by time.
	Entries []*order.Entry
	// Current is the record that state.InTime is at, or nil.
	Current *record.Record
	// Refused is set if an effect of the call was impossible.
	Refused bool
}

// holding needs the lock.
func (c *Call) holding() *held {
	if c.held == nil {
		c.held = new(held)
		c.held.effects = c.held.firstEffects[:0]
	}
	return c.held
}

// nothing is never written.
var nothing held

var errEnded = errors.New("the handler that this context belongs to has returned")

// Run calls the handler, with an unused Call as its context. On success it returns the call's effects; on failure
// it has undone them.
func (s *Scope) Run(ctx context.Context, c *Call, h *plan.Handler, r *record.Record, turn Turn) ([]*record.Out, *failure.Error) {
	if timeout := h.Timeout; timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	c.Context, c.Record, c.scope, c.Turn = ctx, r, s, turn
	failed := c.invoke(h)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended = true
	if c.cell != nil {
		c.changes.Add(1)
	}
	held := cmp.Or(c.held, &nothing)
	// A handler that was interrupted may have swallowed the error and stopped
	// halfway, so its word does not count.
	switch err := ctx.Err(); {
	case err == context.DeadlineExceeded: //nolint:errorlint // A context's error is not wrapped.
		failed = timedOut(h, failed)
	case err != nil:
		failed = failure.Of(err)
	case held.refused != nil && (failed == nil || held.refused.Kind == failure.Unavailable):
		failed = held.refused
	}
	if failed != nil {
		c.Undo()
		return nil, failed
	}
	return held.effects, nil
}

// Undo takes back the changes to the state of a call that has ended.
func (c *Call) Undo() {
	if c.cell != nil {
		c.cell.Undo(int(c.writes))
	}
	for _, name := range cmp.Or(c.held, &nothing).lent {
		c.cell.ForgetDecoded(name)
	}
}

// Changes yields the entries that a call which has ended has set or deleted, each with the name of its state.
func (c *Call) Changes() iter.Seq2[string, store.Entry] {
	return func(yield func(string, store.Entry) bool) {
		if c.cell != nil {
			c.cell.Written(int(c.writes), yield)
		}
	}
}

func timedOut(h *plan.Handler, failed *failure.Error) *failure.Error {
	err := fmt.Errorf("handler %s ran past its timeout of %v", h.Name, h.Timeout)
	if failed != nil {
		err = fmt.Errorf("%w: %w", err, failed)
	}
	return failure.New(failure.Timeout, err)
}

func (c *Call) invoke(h *plan.Handler) (failed *failure.Error) {
	defer func() {
		if v := recover(); v != nil {
			failed = failure.New(failure.Panic, fmt.Errorf("handler %s panicked: %v", h.Name, v))
			failed.Stack = debug.Stack()
		}
	}()
	var err error
	if c.Times != nil && c.Times.First != nil {
		err = c.Times.First(c)
	}
	if err == nil && h.Handle != nil {
		err = h.Handle(c, c.Record)
	}
	if err == nil && c.acksLater.Load() {
		err = c.awaitAck()
	}
	if err != nil {
		failed = failure.Of(err)
		// A nil pointer in an error panics when printed. Let it do so here.
		_ = failed.Error()
	}
	return failed
}

type contextKey struct{}

// Value lets [From] find the call through contexts derived from it.
func (c *Call) Value(key any) any {
	if key == (contextKey{}) {
		return c
	}
	return c.Context.Value(key)
}

// From returns the call that ctx stems from, or nil.
func From(ctx context.Context) *Call {
	if c, direct := ctx.(*Call); direct {
		return c
	}
	c, _ := ctx.Value(contextKey{}).(*Call)
	return c
}

// Listener is the one that the call belongs to.
func (c *Call) Listener() *plan.Listener { return c.scope.Listener }

// Records returns those that the handler has got.
func (c *Call) Records() []*record.Record {
	if c.Batch != nil {
		return c.Batch.Records
	}
	return []*record.Record{c.Record}
}

// Now is the time by the app's clock. In a rebuild it is the time at which a service with no
// backlog made the same call.
func (c *Call) Now() time.Time {
	if !c.Muted {
		return c.scope.Clock.Now()
	}
	then := c.Record.Timestamp
	if c.Times != nil {
		c.Times.ReadClock.Store(true)
		then = cmp.Or(c.Times.Due, then)
	}
	return cmp.Or(then, c.scope.Clock.Now())
}

// Log returns the listener's logger with the record's coordinates.
func (c *Call) Log() *zap.Logger { return c.scope.Log.With(Fields(c.Record)...) }

// Fields are a record's coordinates for a log line.
func Fields(r *record.Record) []zap.Field {
	const maxKey = 200
	return []zap.Field{
		zap.String("topic", r.Topic),
		zap.Int32("partition", r.Partition),
		zap.Int64("offset", r.Offset),
		zap.ByteString("key", r.Key[:min(len(r.Key), maxKey)]),
	}
}
