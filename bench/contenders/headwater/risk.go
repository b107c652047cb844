package main

import (
	"context"
	"errors"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/codec/connect"
	"github.com/headwater/headwater/handlers/risk"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

// riskModule is the service of handlers/risk without its database, for which Kafka Streams has no guarantee, and with
// a history that reaches as far back as the backlog.
func riskModule(plan meter.Plan) fx.Option {
	intake, cards, merchants := plan.Group+"-intake", plan.Group+"-cards", plan.Group+"-merchants"
	return fx.Options(
		state.ReadTable[risk.CardKey, risk.Card](plan.Cards(), listener.Format(connect.Format()), state.History(meter.RiskHistory), listener.Lateness(risk.Lateness)),
		listener.For(func(next listener.Output[risk.Payment]) *riskIntake {
			return &riskIntake{next.To(cards), next.To(merchants)}
		},
			listener.Group(intake),
			listener.Topics(plan.Topic),
			listener.Lateness(risk.Lateness),
			state.DropRepeats("counted", 24*time.Hour, func(p risk.Payment) string { return p.ID }),
			listener.Feeds[risk.Payment](cards),
			listener.Feeds[risk.Payment](merchants),
			listener.OnEvery((*riskIntake).paid),
		),
		listener.For(newRiskCards,
			listener.Group(cards),
			listener.After(intake),
			state.KeepSliding[struct{}]("recent", state.Slide{Size: 10 * time.Minute}),
			state.KeepSessions("visits", state.Sessioning[int]{Gap: 30 * time.Minute}),
			listener.Emits[risk.Decision](plan.Results("decisions")),
			listener.Emits[risk.Visit](plan.Results("visits")),
			listener.OnEvery((*riskCards).paid),
			state.OnClose((*riskCards).left),
		),
		listener.For(newRiskMerchants,
			listener.Group(merchants),
			listener.After(intake),
			state.KeepWindows[takings]("minutes", state.Windowing{Size: time.Minute}),
			state.Keep[int64]("total"),
			listener.Emits[risk.Takings](plan.Results("takings")),
			listener.OnEvery((*riskMerchants).paid),
			state.OnClose((*riskMerchants).closed),
		),
	)
}

type riskIntake struct{ cards, merchants listener.Output[risk.Payment] }

func (i *riskIntake) paid(ctx context.Context, p risk.Payment) error {
	return errors.Join(i.cards.Emit(ctx, p.Card, p), i.merchants.Emit(ctx, p.Merchant, p))
}

type riskCards struct {
	meter     *meter.Meter
	rows      state.Table[risk.CardKey, risk.Card]
	recent    state.Sliding[struct{}]
	sessions  state.Sessions[int]
	decisions listener.Output[risk.Decision]
	visits    listener.Output[risk.Visit]
}

func newRiskCards(m *meter.Meter, rows state.Table[risk.CardKey, risk.Card], recent state.Sliding[struct{}], sessions state.Sessions[int],
	decisions listener.Output[risk.Decision], visits listener.Output[risk.Visit],
) *riskCards {
	return &riskCards{m, rows, recent, sessions, decisions, visits}
}

func (c *riskCards) paid(ctx context.Context, p risk.Payment) error {
	defer c.meter.Handled("")
	card, known, err := c.rows.At(ctx, risk.CardKey{ID: p.Card}, state.EventTime(ctx))
	if err = errors.Join(err, c.recent.Add(ctx, struct{}{}), c.sessions.Update(ctx, func(n int) int { return n + 1 })); err != nil {
		return err
	}
	d := risk.Decision{Payment: p.ID, Decision: "approved", Recent: c.recent.Len(ctx)}
	switch {
	case !known:
		d.Decision = "unknown_card"
	case p.Amount > card.Limit:
		d.Decision = "over_limit"
	case d.Recent > 5:
		d.Decision = "too_often"
	}
	return c.decisions.Emit(ctx, p.ID, d)
}

func (c *riskCards) left(ctx context.Context, w state.Window[int]) error {
	return c.visits.Emit(ctx, w.Key, risk.Visit{Card: w.Key, From: w.Start, To: w.End, Payments: w.Value})
}

type takings struct {
	Payments int   `json:"payments"`
	Amount   int64 `json:"amount"`
}

type riskMerchants struct {
	meter   *meter.Meter
	minutes state.Windows[takings]
	total   state.Value[int64]
	takings listener.Output[risk.Takings]
}

func newRiskMerchants(m *meter.Meter, minutes state.Windows[takings], total state.Value[int64], out listener.Output[risk.Takings]) *riskMerchants {
	return &riskMerchants{m, minutes, total, out}
}

func (m *riskMerchants) paid(ctx context.Context, p risk.Payment) error {
	defer m.meter.Handled("")
	total, _ := m.total.Get(ctx)
	return errors.Join(m.total.Set(ctx, total+p.Amount), m.minutes.Update(ctx, func(t takings) takings { return takings{t.Payments + 1, t.Amount + p.Amount} }))
}

func (m *riskMerchants) closed(ctx context.Context, w state.Window[takings]) error {
	return m.takings.Emit(ctx, w.Key, risk.Takings{Merchant: w.Key, Minute: w.Start, Payments: w.Value.Payments, Amount: w.Value.Amount})
}
