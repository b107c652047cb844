package orders

import (
	"context"
	"errors"
	"time"

	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

// account is an order's state. Payments may come before the order does.
type account struct {
	Order    *Order    `json:"order,omitempty"`
	Deadline time.Time `json:"deadline,omitzero"`
	Payments []receipt `json:"payments,omitempty"`
	Status   Status    `json:"status,omitempty"`
}

type receipt struct {
	Amount int64     `json:"amount"`
	At     time.Time `json:"at"`
}

// paid goes by when the payments were written, not by when they were read.
func (a account) paid() (sum int64) {
	for _, p := range a.Payments {
		if !p.At.After(a.Deadline) {
			sum += p.Amount
		}
	}
	return sum
}

// written is a payload with its record's timestamp.
type written[T any] struct {
	Value T         `kafka:"payload"`
	At    time.Time `kafka:"timestamp"`
}

const timeoutID = "payment"

type fulfiller struct {
	timeout   time.Duration
	accounts  state.Value[account]
	timeouts  state.Timers[struct{}]
	customers state.Table[string, Customer]
	outcomes  listener.Output[Outcome]
}

func (f *fulfiller) placed(ctx context.Context, order written[Order]) error {
	a, _ := f.accounts.Get(ctx)
	if a.Order != nil {
		return nil
	}
	a.Order, a.Deadline, a.Status = &order.Value, order.At.Add(f.timeout), Waiting
	if a.paid() >= a.Order.Total {
		return f.settle(ctx, a, Paid)
	}
	return errors.Join(f.accounts.Set(ctx, a), f.timeouts.Set(ctx, timeoutID, a.Deadline, struct{}{}))
}

func (f *fulfiller) received(ctx context.Context, payment written[Payment]) error {
	a, _ := f.accounts.Get(ctx)
	if a.Status == Paid || a.Status == TimedOut {
		return nil
	}
	a.Payments = append(a.Payments, receipt{payment.Value.Amount, payment.At})
	if a.Order == nil || a.paid() < a.Order.Total {
		return f.accounts.Set(ctx, a)
	}
	return errors.Join(f.timeouts.Cancel(ctx, timeoutID), f.settle(ctx, a, Paid))
}

// expired comes after every payment that was written in time, however far behind the service is.
func (f *fulfiller) expired(ctx context.Context, _ state.Timer[struct{}]) error {
	a, _ := f.accounts.Get(ctx)
	return f.settle(ctx, a, TimedOut)
}

func (f *fulfiller) settle(ctx context.Context, a account, outcome Status) error {
	customer, _, err := f.customers.Get(ctx, a.Order.Customer)
	if err != nil {
		return err
	}
	a.Status, a.Payments = outcome, nil
	return errors.Join(f.accounts.Set(ctx, a), f.outcomes.Emit(ctx, a.Order.ID, Outcome{a.Order.ID, customer.Name, outcome}))
}
