package main

import (
	"context"
	"errors"

	"go.uber.org/fx"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

type (
	placed struct {
		ID       string `json:"id"`
		Customer string `json:"customer"`
		Total    int64  `json:"total"`
	}
	payment struct {
		Order  string `json:"order"`
		Amount int64  `json:"amount"`
	}
	// account is an order's state until it is paid, and then its outcome.
	account struct {
		Customer string `json:"customer"`
		Total    int64  `json:"total"`
		Paid     int64  `json:"paid"`
	}
)

func joinModule(options []listener.Option, plan meter.Plan) fx.Option {
	return listener.For(newTill, append(options,
		listener.Topics(plan.Payments()),
		listener.Emits[account](plan.Violations()),
		state.Keep[account]("accounts"),
		listener.On("order.placed", (*till).placed),
		listener.On("payment.received", (*till).received),
	)...)
}

type till struct {
	meter    *meter.Meter
	accounts state.Value[account]
	outcomes listener.Output[account]
}

func newTill(m *meter.Meter, accounts state.Value[account], outcomes listener.Output[account]) *till {
	return &till{m, accounts, outcomes}
}

func (t *till) placed(ctx context.Context, o placed) error {
	a, _ := t.accounts.Get(ctx)
	a.Customer, a.Total = o.Customer, o.Total
	return t.settle(ctx, o.ID, a)
}

func (t *till) received(ctx context.Context, p payment) error {
	a, _ := t.accounts.Get(ctx)
	a.Paid += p.Amount
	return t.settle(ctx, p.Order, a)
}

func (t *till) settle(ctx context.Context, order string, a account) error {
	defer t.meter.Handled("")
	if a.Total == 0 || a.Paid < a.Total {
		return t.accounts.Set(ctx, a)
	}
	return errors.Join(t.accounts.Delete(ctx), t.outcomes.Emit(ctx, order, a))
}
