package database_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/headwater/headwater/database"
	"github.com/headwater/headwater/handlers/orders"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

// tally numbers an order's payments and timers in its state, and writes a row and emits a record for each.
type tally struct {
	count  state.Value[int]
	timers state.Timers[orders.Payment]
	out    listener.Output[string]
}

// timerEvery is how many payments there are for each timer.
const timerEvery = 10

var tallies = listener.For(
	func(count state.Value[int], timers state.Timers[orders.Payment], out listener.Output[string]) *tally {
		return &tally{count, timers, out}
	},
	listener.Group("tally"), listener.Topics(orders.PaymentsTopic), listener.Emits[string]("tallies"),
	map[bool]listener.Option{false: database.Transactional(), true: database.SharedTransactions()}[os.Getenv(roleVariable) == "sharing"],
	state.Keep[int]("count"), state.KeepTimers[orders.Payment]("reminders", state.WallClock),
	listener.OnEvery(func(t *tally, ctx context.Context, p orders.Payment) (err error) {
		if p.Amount%timerEvery == 0 {
			err = t.timers.Set(ctx, fmt.Sprint(p.Amount), time.Now().Add(300*time.Millisecond), p)
		}
		return errors.Join(err, t.add(ctx, p, "payment"))
	}),
	state.OnTimer(func(t *tally, ctx context.Context, timer state.Timer[orders.Payment]) error {
		return t.add(ctx, timer.Value, "timer")
	}),
)

func (t *tally) add(ctx context.Context, p orders.Payment, cause string) error {
	n, _ := t.count.Get(ctx)
	_, err := database.Tx(ctx).ExecContext(ctx, `INSERT INTO tallies VALUES ($1, $2, $3, $4)`, p.Order, n+1, p.Amount, cause)
	return errors.Join(err, t.count.Set(ctx, n+1), t.out.Emit(ctx, p.Order, fmt.Sprintln(p.Order, n+1, p.Amount, cause)))
}

func (r *faultRun) checkTallies() {
	total := r.sent.Load() + r.sent.Load()/timerEvery
	r.await(`SELECT count(DISTINCT (amount, cause)) FROM tallies`, fmt.Sprint(total))
	r.k.ReadAtLeast("tallies", int(total))
	r.k.WaitCaughtUp("tally", orders.PaymentsTopic)
	var emits []string
	last := map[string]int{}
	for _, emit := range r.k.Read("tallies") {
		order, text := string(emit.Key), strings.TrimSpace(string(emit.Value))
		if last[order]++; !strings.HasPrefix(text, fmt.Sprintf("%s %d ", order, last[order])) {
			r.t.Fatalf("tally %d of %s is %q", last[order], order, text)
		}
		emits = append(emits, text)
	}
	rows := r.column(`SELECT concat_ws(' ', order_id, n, amount, cause) FROM tallies`)
	want(r.t, "tallies", int64(len(rows)), total)
	want(r.t, "the tallies' rows are their emits", slices.Equal(slices.Sorted(slices.Values(rows)), slices.Sorted(slices.Values(emits))), true)
	r.t.Logf("%d rows and %d emits with state", len(rows), len(emits))
}
