package state_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
	"github.com/headwater/headwater/state/disk"
)

type till struct{}

type sum struct{ Total int }

type unsure struct{}

func (unsure) EventTime() (time.Time, error) { return time.Time{}, nil }

func takes[P any](*till, context.Context, P) error { return nil }

func TestMistakesInWindowsAndTimersStopStartUpByName(t *testing.T) {
	type options = []listener.Option
	windows := func(w state.Windowing) listener.Option { return state.KeepWindows[int]("w", w) }
	records, minutes := listener.OnEvery(takes[string]), windows(state.Windowing{Size: time.Minute})
	closed, fired := state.OnClose(takes[state.Window[int]]), state.OnTimer(takes[state.Timer[int]])
	for want, options := range map[string]options{
		`windows "w": a Size of 12ns`:                       {records, windows(state.Windowing{Size: 12})},
		"between 0 and 10 years":                            {records, windows(state.Windowing{Size: time.Minute, Grace: -1})},
		"would leave gaps":                                  {records, windows(state.Windowing{Size: time.Minute, Advance: time.Hour})},
		"in more than 1000":                                 {records, windows(state.Windowing{Size: time.Hour, Advance: time.Second})},
		"ends before the Grace":                             {records, windows(state.Windowing{Size: time.Hour, Grace: time.Hour, Retention: time.Minute})},
		"no state.KeepWindows or":                           {records, minutes, state.OnClose(takes[state.Window[bool]])},
		"two handlers for state.Window[int":                 {records, minutes, closed, closed},
		"no handler; add listener.On":                       {minutes, closed},
		"filters and formats do not apply":                  {records, minutes, state.OnClose(takes[state.Window[int]], listener.Filter(func(listener.Record) bool { return true }))},
		`timers "t" have no handler`:                        {records, state.KeepTimers[int]("t", state.WallClock)},
		"the clock must be":                                 {records, state.KeepTimers[int]("t", 0), fired},
		"Timers[int] is declared twice":                     {records, state.KeepTimers[int]("a", state.WallClock), state.KeepTimers[int]("b", state.StreamClock), fired},
		"state.MaxAhead(0s)":                                {records, minutes, state.MaxAhead(0)},
		"must take nothing and return only":                 {listener.OnEvery(takes[unsure]), minutes},
		"which the listener does not declare":               {records, minutes, state.Format("x", codec.Text)},
		"state.Format is for values and maps":               {records, minutes, state.Format("w", codec.Text)},
		"state.Upgrade must return a int":                   {records, minutes, state.Upgrade("w", func(string) bool { return true })},
		`the field "Total", which state_test.sum still has`: {records, state.KeepWindows[sum]("w", state.Windowing{Size: time.Hour}), state.Removed("w", "Total")},
		"names no field":                                    {records, minutes, state.Removed("w")},
		"with different JSON fields":                        {records, minutes, state.Upgrade("w", func(float64) int { return 0 })},
		"which the listener does not read":                  {listener.OnEvery(takes[string], listener.InTopic("ni"))},
		"topic other: no handler":                           {listener.Topics("other"), listener.OnEvery(takes[string], listener.InTopic("in"))},
		"disk.State has no state to keep":                   {records, disk.State()},
	} {
		err := app.RunContext(t.Context(),
			listener.For(func() *till { return nil }, append(options, listener.Group("service"), listener.Topics("in"))...),
			app.Job(func(context.Context) error { return errors.New("it started") }),
			app.Env(map[string]string{"HTTP_ADDR": "off", "LOG_LEVEL": "fatal", "KAFKA_BROKERS": "127.0.0.1:1"}))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}

func TestAForgottenDeclarationIsNamed(t *testing.T) {
	for want, constructor := range map[string]any{
		"add state.ReadTable[string,state_test.till] to app.Run": func(state.Table[string, till]) *till { return nil },
		"add state.KeepTimers[int] to its listener.For":          func(state.Timers[int], state.Value[bool]) *till { return nil },
	} {
		err := app.RunContext(t.Context(), listener.For(constructor, listener.Group("service"), listener.Topics("in"), listener.OnEvery(takes[string])),
			app.Env(map[string]string{"HTTP_ADDR": "off", "LOG_LEVEL": "fatal", "KAFKA_BROKERS": "127.0.0.1:1"}))
		if err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("got %v, want %q at its end", err, want)
		}
	}
}
