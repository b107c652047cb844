package features_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
	"github.com/headwater/headwater/state/disk"
)

func TestATableAnswersAsOfATimeAsFarAsItsHistoryReaches(t *testing.T) {
	for name, options := range map[string][]listener.Option{"in memory": nil, "on disk": {disk.State()}} {
		t.Run(name, func(t *testing.T) {
			both(t, func(t *testing.T, _ *service, start starter) {
				var prices state.Table[string, int]
				a := start(state.ReadTable[string, int]("prices", append(options, state.History(time.Hour), listener.Lateness(0))...), fx.Populate(&prices))
				began := a.Now()
				ask := func(key string, minutes ...int) (answers []string) {
					for _, n := range minutes {
						price, ok, err := prices.At(t.Context(), key, began.Add(time.Duration(n)*time.Minute))
						answers = append(answers, fmt.Sprint(map[bool]any{true: price, false: "none"}[ok], map[bool]string{true: " too old"}[errors.Is(err, state.ErrNoHistory)]))
					}
					return answers
				}
				a.Send("prices", "salt", 7)
				for _, price := range []any{1, 2, nil, 3} {
					a.Send("prices", "tea", 99)
					a.Send("prices", "tea", price)
					a.Send("prices", "gone", map[bool]any{true: 5}[price == 1])
					a.Advance(10 * time.Minute)
				}
				equal(t, []string{"none", "1", "1", "2", "none", "3"}, ask("tea", -1, 0, 9, 10, 20, 39))
				a.Advance(35 * time.Minute)
				a.Send("prices", "tea", 4)
				a.Advance(time.Minute)
				for range 2 {
					equal(t, []string{"none too old", "2", "none", "3", "4"}, ask("tea", 14, 15, 20, 74, 75))
					equal(t, []string{"7", "none too old", "none"}, append(ask("salt", 1), ask("gone", 1, 15)...))
					a.Stop()
					a.Start()
				}
			})
		})
	}
}

func TestALookUpWaitsUntilTheTableHasGotThatFar(t *testing.T) {
	for name, timing := range map[string]listener.Option{"by the clock": listener.Lateness(time.Minute), "by the records": listener.OutOfOrder(time.Minute)} {
		t.Run(name, func(t *testing.T) {
			both(t, func(t *testing.T, s *service, start starter) {
				var prices state.Table[string, int]
				a := start(state.ReadTable[string, int]("prices", state.History(time.Hour), timing), fx.Populate(&prices),
					s.on(listener.OnEvery(func(s *service, ctx context.Context, key string) error {
						price, _, err := prices.At(ctx, key, state.EventTime(ctx))
						return errors.Join(err, s.note(ctx, price))
					})))
				sold := a.Now()
				a.Send("prices", "tea", 1)
				a.Send("in", "k", "tea")
				a.Advance(time.Minute)
				stamped(a, "prices", "tea", "2", sold)
				s.want()
				a.Advance(time.Second)
				a.Send("prices", "tea", 3)
				s.want("2")
			})
		})
	}
}
