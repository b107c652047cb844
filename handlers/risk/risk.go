package risk

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/codec/connect"
	"github.com/headwater/headwater/database"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

// Lateness is how soon a live payment, or a change of a card, reaches Kafka.
const Lateness = time.Second

// Module is the service. The app needs a database.Module too.
var Module = fx.Options(
	database.Tables(`CREATE TABLE IF NOT EXISTS decisions (payment text, decision text)`),
	state.ReadTable[CardKey, Card](CardsTopic, listener.Format(connect.Format()), state.History(7*24*time.Hour), listener.Lateness(Lateness)),
	listener.For(func(next listener.Output[Payment]) *intake {
		return &intake{next.To("risk-cards"), next.To("risk-merchants")}
	},
		listener.Group("risk-intake"),
		listener.Topics(PaymentsTopic),
		listener.Lateness(Lateness),
		state.DropRepeats("counted", 24*time.Hour, func(p Payment) string { return p.ID }),
		listener.Feeds[Payment]("risk-cards"),
		listener.Feeds[Payment]("risk-merchants"),
		listener.OnEvery((*intake).paid),
	),
	listener.For(newCards,
		listener.Group("risk-cards"),
		listener.After("risk-intake"),
		state.KeepSliding[struct{}]("recent", state.Slide{Size: 10 * time.Minute}),
		state.KeepSessions("visits", state.Sessioning[int]{Gap: 30 * time.Minute}),
		database.Transactional(),
		listener.Emits[Decision](DecisionsTopic),
		listener.Emits[Visit](VisitsTopic),
		listener.OnEvery((*cards).paid),
		state.OnClose((*cards).left),
	),
	listener.For(newMerchants,
		listener.Group("risk-merchants"),
		listener.After("risk-intake"),
		state.KeepWindows[sum]("minutes", state.Windowing{Size: time.Minute}),
		state.Keep[int64]("total"),
		state.Rank("total", cmp.Compare[int64]),
		listener.Emits[Takings](TakingsTopic),
		listener.OnEvery((*merchants).paid),
		state.OnClose((*merchants).closed),
	),
)

type intake struct{ cards, merchants listener.Output[Payment] }

func (i *intake) paid(ctx context.Context, p Payment) error {
	return errors.Join(i.cards.Emit(ctx, p.Card, p), i.merchants.Emit(ctx, p.Merchant, p))
}

type cards struct {
	rows      state.Table[CardKey, Card]
	recent    state.Sliding[struct{}]
	sessions  state.Sessions[int]
	decisions listener.Output[Decision]
	visits    listener.Output[Visit]
}

func newCards(rows state.Table[CardKey, Card], recent state.Sliding[struct{}], sessions state.Sessions[int], d listener.Output[Decision], v listener.Output[Visit]) *cards {
	return &cards{rows, recent, sessions, d, v}
}

func (c *cards) paid(ctx context.Context, p Payment) error {
	card, known, err := c.rows.At(ctx, CardKey{p.Card}, state.EventTime(ctx))
	if err = errors.Join(err, c.recent.Add(ctx, struct{}{}), c.sessions.Update(ctx, func(n int) int { return n + 1 })); err != nil {
		return err
	}
	d := Decision{Payment: p.ID, Decision: "approved", Recent: c.recent.Len(ctx)}
	switch {
	case !known:
		d.Decision = "unknown_card"
	case p.Amount > card.Limit:
		d.Decision = "over_limit"
	case d.Recent > 5:
		d.Decision = "too_often"
	}
	_, err = database.Tx(ctx).ExecContext(ctx, `INSERT INTO decisions (payment, decision) VALUES ($1, $2)`, p.ID, d.Decision)
	return errors.Join(err, c.decisions.Emit(ctx, p.ID, d))
}

func (c *cards) left(ctx context.Context, w state.Window[int]) error {
	return c.visits.Emit(ctx, w.Key, Visit{Card: w.Key, From: w.Start, To: w.End, Payments: w.Value})
}

type sum struct {
	Payments int   `json:"payments"`
	Amount   int64 `json:"amount"`
}

type merchants struct {
	minutes state.Windows[sum]
	total   state.Value[int64]
	takings listener.Output[Takings]
}

func newMerchants(minutes state.Windows[sum], total state.Value[int64], takings listener.Output[Takings], mux *http.ServeMux) *merchants {
	m := &merchants{minutes, total, takings}
	mux.HandleFunc("GET /merchants/top", m.top)
	return m
}

func (m *merchants) paid(ctx context.Context, p Payment) error {
	total, _ := m.total.Get(ctx)
	return errors.Join(m.total.Set(ctx, total+p.Amount), m.minutes.Update(ctx, func(s sum) sum { return sum{s.Payments + 1, s.Amount + p.Amount} }))
}

func (m *merchants) closed(ctx context.Context, w state.Window[sum]) error {
	return m.takings.Emit(ctx, w.Key, Takings{Merchant: w.Key, Minute: w.Start, Payments: w.Value.Payments, Amount: w.Value.Amount})
}

func (m *merchants) top(w http.ResponseWriter, r *http.Request) {
	top, err := m.total.Top(r.Context(), 10)
	if err != nil {
		w.Header().Set("Retry-After", "1")
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	totals := []Total{}
	for _, e := range top {
		totals = append(totals, Total{e.Key, e.Value})
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(totals)
}
