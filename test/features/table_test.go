package features_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"go.uber.org/fx"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
	"github.com/headwater/headwater/state/disk"
)

func TestATableFollowsUpdatesAndTombstonesAndIsLoadedBeforeAnyRecord(t *testing.T) {
	for name, options := range map[string][]listener.Option{"in memory": nil, "on disk": {disk.State()}} {
		t.Run(name, func(t *testing.T) {
			both(t, func(t *testing.T, s *service, start starter) {
				var names state.Table[int64, string]
				a := start(state.ReadTable[int64, string]("names", append(options, listener.KeyFormat(codec.BigEndian))...), fx.Populate(&names),
					s.on(listener.OnEvery(func(s *service, ctx context.Context, id int64) error {
						name, ok, err := names.Get(ctx, id)
						return s.note(ctx, fmt.Sprintf("%d %q %v %v", id, name, ok, err))
					})))
				ask := func(ids ...int64) {
					for _, id := range ids {
						a.Send("in", "k", id)
					}
				}
				a.Send("names", int64(1), "one")
				a.Send("names", int64(2), "two")
				a.Send("names", int64(3), "")
				ask(1, 3, 4)
				s.want(`1 "one" true <nil>`, `3 "" true <nil>`, `4 "" false <nil>`)
				a.Stop()
				ask(1, 2, 3)
				a.Send("names", int64(1), nil)
				a.Send("names", int64(2), "deux")
				a.Start()
				s.want(`1 "" false <nil>`, `2 "deux" true <nil>`, `3 "" true <nil>`)
			})
		})
	}
}

func TestATableNamesAValueThatItCannotRead(t *testing.T) {
	both(t, func(t *testing.T, _ *service, start starter) {
		var prices state.Table[string, int]
		start(state.ReadTable[string, int]("prices"), fx.Populate(&prices)).Send("prices", "tea", "cheap")
		if _, ok, err := prices.Get(t.Context(), "tea"); ok || err == nil || !strings.Contains(err.Error(), `key "tea" in table prices`) {
			t.Errorf("got %v, %v", ok, err)
		}
	})
}
