package probe

import (
	"context"
	"errors"
	"strconv"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

// The topics of the modes Timed and OnDisk. Windows has each key's sequence numbers, in
// lists that span WindowSeqs. Timers has each one again, from a timer on the wall clock.
const (
	Windows    = "windows"
	Timers     = "timers"
	WindowSeqs = 200
)

// EventTime is one second for each sequence number.
func (c Command) EventTime() time.Time { return time.Unix(int64(c.Seq), 0) }

var timedOptions = []listener.Option{
	listener.Emits[[]int](Windows),
	state.KeepWindows[[]int]("seqs", state.Windowing{Size: WindowSeqs * time.Second, Retention: WindowSeqs * time.Second}),
	state.OnClose(func(s *service, ctx context.Context, w state.Window[[]int]) error {
		return s.timed.Lists.Emit(ctx, w.Key, w.Value)
	}),
	listener.Emits[int](Timers),
	state.KeepTimers[int]("echoes", state.WallClock),
	state.OnTimer(func(s *service, ctx context.Context, t state.Timer[int]) error {
		return s.timed.Echoes.Emit(ctx, t.Key, t.Value)
	}),
}

// timed is the zero value in the other modes.
type timed struct {
	fx.In

	Windows state.Windows[[]int]   `optional:"true"`
	Lists   listener.Output[[]int] `optional:"true"`
	Timers  state.Timers[int]      `optional:"true"`
	Echoes  listener.Output[int]   `optional:"true"`
}

func (t timed) add(ctx context.Context, c Command) error {
	if t == (timed{}) {
		return nil
	}
	// Long enough that every hand-over finds some timers waiting.
	at := listener.Now(ctx).Add(300 * time.Millisecond)
	return errors.Join(
		t.Windows.Update(ctx, func(seqs []int) []int { return append(seqs, c.Seq) }),
		t.Timers.Set(ctx, strconv.Itoa(c.Seq), at, c.Seq),
	)
}
