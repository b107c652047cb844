package listener_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

type till struct{}

func newTill() *till { return &till{} }

func (*till) Placed(context.Context, Order) error { return nil }
func (*till) Refund(context.Context, Order) error { return nil }

func takes[P any](*till, context.Context, P) error { return nil }

func TestMistakesInADeclarationStopStartUpByName(t *testing.T) {
	type options = []listener.Option
	topic, placed := listener.Topics("orders"), listener.On("order.placed", (*till).Placed)
	type typo struct {
		Key string `kafka:"keey"`
	}
	type mixed struct {
		Key   string `kafka:"key"`
		Total int    `json:"total"`
	}
	type wrongType struct {
		Offset string `kafka:"offset"`
	}
	type hidden struct{ total int }
	_ = hidden{}.total

	for want, options := range map[string]options{
		`listener listener_test: two handlers for event-type "order.placed": Placed and Refund`: {topic, placed, listener.On("order.placed", (*till).Refund)},
		"cannot span two clusters":                 {topic, placed, listener.ExactlyOnce(), listener.Emits[int]("eu/totals")},
		"its topics are on different clusters":     {listener.Topics("a", "eu/a"), placed},
		"no topic":                                 {placed},
		"no handler":                               {topic},
		`topic "my orders"`:                        {listener.Topics("my orders"), placed},
		`field Key of listener_test.typo: unknown`: {topic, listener.OnEvery(takes[typo])},
		"field Total of listener_test.mixed":       {topic, listener.OnEvery(takes[mixed])},
		"its type must be int64, not string":       {topic, listener.OnEvery(takes[wrongType])},
		"by value, not by pointer":                 {topic, listener.OnEvery(takes[*listener.Record])},
		"cannot be decoded into chan int":          {topic, listener.OnEvery(takes[chan int])},
		"a tombstone has no payload":               {topic, listener.OnTombstone((*till).Placed)},
		"OnEvery takes all records":                {topic, placed, listener.OnEvery((*till).Refund)},
		"but the constructor returns":              {topic, listener.On("x", (*Billing).Placed)},
		"nor Max less than First":                  {topic, placed, listener.Retry(listener.Backoff{First: time.Minute, Max: time.Second})},
		"Output[int] is declared twice":            {topic, placed, listener.Emits[int]("a"), listener.Emits[int]("b")},
		"a listener with state reads one topic":    {listener.Topics("a", "b"), placed, state.Keep[int]("n")},
		"remove listener.Unordered":                {topic, placed, state.Keep[int]("n"), listener.Unordered()},
		`state "n" is declared twice`:              {topic, placed, state.Keep[int]("n"), state.Keep[bool]("n")},
		"total of listener_test.hidden is unexp":   {topic, placed, state.KeepMap[string, []hidden]("n")},
	} {
		if err := fx.New(fx.NopLogger, listener.For(newTill, options...)).Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}

func TestOutputOutsideAHandlerSaysWhatToUse(t *testing.T) {
	if err := (listener.Output[int]{}).Emit(t.Context(), "k", 1); err == nil || !strings.Contains(err.Error(), "listener.Producer") {
		t.Errorf("got %v", err)
	}
}
