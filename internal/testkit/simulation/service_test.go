//go:build synctests

package simulation

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

// command is an input record's payload, and result an output's.
type (
	command struct {
		Seq   int
		Topic string
		// Failures is how many attempts fail on each replica. A rejected record fails for good.
		Failures int
		Rejected bool
		// Until then, every attempt fails.
		Until   time.Time
		Work    time.Duration
		Padding int
	}
	result struct {
		Seq, Count int
		Padding    []byte
	}
	input struct {
		Key     string    `kafka:"key"`
		Command command   `kafka:"payload"`
		At      time.Time `kafka:"timestamp"`
	}
)

// service is one replica's.
type service struct{ with dependencies }

type dependencies struct {
	fx.In

	History *history
	Calls   *calls
	Results listener.Output[result]
	Echoes  listener.Output[int]
	Count   state.Value[int]   `optional:"true"`
	Timers  state.Timers[int]  `optional:"true"`
	Windows state.Windows[int] `optional:"true"`
}

// calls are those of one replica.
type calls struct {
	mu       sync.Mutex
	running  map[string]bool
	attempts map[int]int
}

// declare compiles the listener for a new replica, and those that are derived from it.
func (h *history) declare() (all declared, _ error) {
	if h.service != nil {
		return h.service()
	}
	options := []listener.Option{
		listener.Group("g"), listener.Topics(h.mode.topics()...), listener.Emits[result]("out"), listener.Emits[int]("echoes"),
		listener.Retry(listener.Backoff{Attempts: listener.Forever, First: 100 * time.Millisecond, Max: time.Second}),
		listener.OnEvery((*service).handle),
	}
	if h.mode.has(batched) {
		options[len(options)-1] = listener.OnBatch((*service).handleAll, listener.Batch{Records: 4})
	}
	if h.mode.has(pattern) {
		options[1] = listener.TopicPattern(strings.Join(h.mode.topics(), "|"))
	}
	if h.mode.has(counts) {
		options = append(options, state.Keep[int]("count"))
	}
	for _, f := range h.mode {
		options = append(options, f.options...)
	}
	err := fx.New(fx.NopLogger, fx.Supply(h, &topology.Environment{}, &calls{running: map[string]bool{}, attempts: map[int]int{}}),
		listener.For(func(d dependencies) *service { return &service{d} }, options...),
		fx.Populate(&all),
	).Err()
	return all, err
}

func (s *service) handle(ctx context.Context, in input) error {
	if in.Command.Rejected {
		return listener.Permanent(errors.New("rejected"))
	}
	if s.with.History.mode.has(acksLater) && !s.with.History.mode.has(batched) {
		ack, err := listener.AckLater(ctx), s.emit(ctx, in)
		go func() { ack(errors.Join(err, s.work(in))) }()
		return nil
	}
	// The effects come first, so that a failure has something to take back.
	return errors.Join(s.emit(ctx, in), s.work(in))
}

// handleAll fails a batch as a whole, except for its rejected records.
func (s *service) handleAll(ctx context.Context, batch []input) (rejected error) {
	for i, in := range state.InTime(ctx, batch) {
		if err := s.handle(ctx, in); in.Command.Rejected {
			rejected = errors.Join(rejected, listener.Failed(i, err))
		} else if err != nil {
			return err
		}
	}
	return rejected
}

func (s *service) emit(ctx context.Context, in input) (err error) {
	r := result{Seq: in.Command.Seq, Padding: noise[:in.Command.Padding]}
	if s.with.History.mode.has(counts) {
		r.Count, _ = s.with.Count.Get(ctx)
		r.Count++
		err = s.with.Count.Set(ctx, r.Count)
	}
	if s.with.History.mode.has(windowed) {
		err = errors.Join(err, s.with.Windows.Update(ctx, func(n int) int {
			if n+1 != r.Count && ctx.Err() == nil {
				s.with.History.fail("the window of %s counted %d at its record number %d", in.Key, n+1, r.Count)
			}
			return n + 1
		}))
	}
	if s.with.History.mode.has(timed) {
		err = errors.Join(err, s.with.Timers.Set(ctx, strconv.Itoa(r.Seq), in.At.Add(time.Second), r.Seq))
	}
	return errors.Join(err, s.insert(ctx, "out", in.Key, r.Seq, r.Count), s.with.Results.Emit(ctx, in.Key, r))
}

// work ignores its context, as the worst of handlers does.
func (s *service) work(in input) error {
	c := s.with.Calls
	c.mu.Lock()
	// A call that waits for its acknowledgement ends with its context, while its work goes on.
	if c.running[in.Key] && !s.with.History.mode.has(unordered|acksLater) {
		s.with.History.fail("key %s runs twice at once on one replica", in.Key)
	}
	c.running[in.Key] = true
	c.mu.Unlock()
	time.Sleep(in.Command.Work)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running[in.Key] = false
	if c.attempts[in.Command.Seq]++; c.attempts[in.Command.Seq] <= in.Command.Failures || time.Now().Before(in.Command.Until) {
		return errors.New("it is down")
	}
	return nil
}

func (s *service) echo(ctx context.Context, t state.Timer[int]) error {
	count, _ := s.with.Count.Get(ctx)
	if due := s.with.History.acceptedBefore(t.Key, t.At); count < due {
		s.with.History.fail("the timer of record %d fired after %d of the %d records of %s that were written before it was due", t.Value, count, due, t.Key)
	}
	return errors.Join(s.insert(ctx, "echoes", t.Key, t.Value, 0), s.with.Echoes.Emit(ctx, t.Key, t.Value))
}

// noise does not compress, so it weighs on a link.
var noise = func() []byte {
	data := make([]byte, 64<<10)
	_, _ = rand.Read(data)
	return data
}()
