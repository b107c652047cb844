package call

import (
	"context"
	"errors"
	"maps"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
)

type fixture struct {
	*Scope
	cells   *store.Cells
	journal store.Journal
}

func newFixture(t *testing.T) *fixture {
	topic := &record.Topic{Name: "out"}
	topic.Learn(record.Facts{Partitions: 1, MaxBytes: 1000})
	cold, _, _ := store.InMemory{}.Open(t.Context(), 0, store.Changelog{}, nil)
	return &fixture{cells: store.NewCells(cold, store.Limits{}), Scope: &Scope{
		Listener: &plan.Listener{Outputs: []string{"out"}}, Topics: map[string]*record.Topic{"out": topic}, Changelog: topic, MaxEffectBytes: 2000,
	}}
}

func (f *fixture) run(timeout time.Duration, handle func(*Call) error) ([]*record.Out, *failure.Error) {
	c, h := new(Call), &plan.Handler{Timeout: timeout, Handle: func(ctx context.Context, _ *record.Record) error { return handle(From(ctx)) }}
	effects, failed := f.Run(context.Background(), c, h, &record.Record{Key: []byte("k")}, Turn{State: f.cells})
	if c.Cell() != nil {
		f.journal.Add(c.Cell())
	}
	return effects, failed
}

func numbers(c *Call) State[int] { return State[int]{Call: c, Name: "n"} }

func emit(c *Call, bytes int) error { return c.Emit("out", &record.Out{Value: make([]byte, bytes)}) }

func TestACallThatFailsInAnyWayLeavesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		end  func(*Call) error
		want failure.Kind
	}{
		"an error":                 {func(*Call) error { return errors.New("no") }, failure.HandlerError},
		"a panic":                  {func(*Call) error { panic("no") }, failure.Panic},
		"an ignored timeout":       {func(c *Call) error { <-c.Done(); return nil }, failure.Timeout},
		"an ignored large emit":    {func(c *Call) error { _ = emit(c, 1001); return nil }, failure.Permanent},
		"too many emits":           {func(c *Call) error { _, _, _ = emit(c, 800), emit(c, 800), emit(c, 800); return nil }, failure.Permanent},
		"an undeclared topic":      {func(c *Call) error { _ = c.Emit("other", new(record.Out)); return nil }, failure.Permanent},
		"a failed acknowledgement": {func(c *Call) error { go c.AckLater()(errors.New("no")); return nil }, failure.HandlerError},
	} {
		f := newFixture(t)
		_, _ = f.run(0, func(c *Call) error { return errors.Join(numbers(c).Put("a", 1), numbers(c).Put("b", 2)) })
		effects, failed := f.run(map[bool]time.Duration{true: time.Millisecond}[c.want == failure.Timeout], func(call *Call) error {
			_ = errors.Join(emit(call, 1), numbers(call).Put("a", 7), numbers(call).Delete("b"), numbers(call).Put("c", 9))
			return c.end(call)
		})
		got := map[string]int{}
		_, _ = f.run(0, func(c *Call) error {
			for field, stored := range numbers(c).From("") {
				got[field] = numbers(c).Decode(field, stored)
			}
			return nil
		})
		if failed == nil || failed.Kind != c.want || effects != nil || !maps.Equal(got, map[string]int{"a": 1, "b": 2}) {
			t.Errorf("after %s: %v, %d emits, state %v", name, failed, len(effects), got)
		}
	}
}

func TestAContextThatIsKeptCanNeitherReadNorWrite(t *testing.T) {
	f := newFixture(t)
	var kept *Call
	effects, failed := f.run(0, func(c *Call) error { kept = c; return errors.Join(numbers(c).Put("", 1), emit(c, 1)) })
	if _, exists := numbers(kept).Get(""); failed != nil || len(effects) != 1 || exists || emit(kept, 1) == nil || numbers(kept).Put("", 2) == nil {
		t.Errorf("%v, %d emits; a later read found the entry: %v", failed, len(effects), exists)
	}
}
