package main

import (
	"context"

	"go.uber.org/fx"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/order"
	"github.com/headwater/headwater/listener"
)

func ordersModule(options []listener.Option) fx.Option {
	return listener.For(newOrders, append(options,
		listener.TypeHeader(order.TypeHeader),
		listener.On(order.TypePlaced, (*orders).placed),
		listener.On(order.TypeCancelled, (*orders).cancelled),
	)...)
}

type orders struct{ handler order.Handler }

func newOrders(m *meter.Meter) *orders { return &orders{order.Handler{Meter: m}} }

func (s *orders) placed(_ context.Context, o order.Placed) error {
	s.handler.Placed(o)
	return nil
}

func (s *orders) cancelled(_ context.Context, o order.Cancelled) error {
	s.handler.Cancelled(o)
	return nil
}
