package state_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
	"github.com/headwater/headwater/state"
)

func ExampleInTime() {
	type Takings struct{ sums state.Windows[int] }

	module := listener.For(func(sums state.Windows[int]) *Takings { return &Takings{sums} },
		listener.Group("takings"),
		listener.Topics("sales"),
		state.KeepWindows[int]("sums", state.Windowing{Size: time.Minute}),
		listener.OnBatch(func(t *Takings, ctx context.Context, sales []Sale) (failed error) {
			fmt.Println("a batch of", len(sales))
			for i, s := range state.InTime(ctx, sales) {
				failed = errors.Join(failed, listener.Failed(i, t.sums.Update(ctx, func(sum int) int { return sum + s.Amount })))
			}
			return failed
		}, listener.Batch{Records: 4}),
		state.OnClose(func(_ *Takings, _ context.Context, w state.Window[int]) error {
			fmt.Println(w.Key, "took", w.Value, "from", w.Start.Format(time.TimeOnly))
			return nil
		}),
	)

	t := &example.T{}
	defer t.Close()
	a := listenertest.New(t, module)
	for _, sale := range []Sale{{at(0, 5), 1}, {at(0, 59), 2}, {at(1, 5), 20}, {at(0, 58), 4}, {at(1, 30), 40}, {at(2, 0), 100}} {
		a.Send("sales", "kiosk", sale)
	}
	a.Advance(time.Second)
	fmt.Println(len(a.DeadLetters("sales")), "was late")
	// Output:
	// a batch of 4
	// kiosk took 3 from 09:00:00
	// a batch of 1
	// kiosk took 60 from 09:01:00
	// a batch of 1
	// 1 was late
}
