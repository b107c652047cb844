package main

import (
	"context"

	"go.uber.org/fx"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/order"
	"github.com/headwater/headwater/bench/internal/order/orderpb"
	"github.com/headwater/headwater/codec/avro"
	"github.com/headwater/headwater/codec/protobuf"
	"github.com/headwater/headwater/listener"
)

func ordersModule(options []listener.Option, format meter.Format) fx.Option {
	placed, cancelled := listener.On(order.TypePlaced, (*orders).placed), listener.On(order.TypeCancelled, (*orders).cancelled)
	switch format {
	case meter.Avro:
		placed = listener.On(order.TypePlaced, (*orders).placed, listener.Format(avro.Registered(order.PlacedSchema)))
		cancelled = listener.On(order.TypeCancelled, (*orders).cancelled, listener.Format(avro.Registered(order.CancelledSchema)))
	case meter.Protobuf:
		placed, cancelled = listener.On(order.TypePlaced, (*orders).placedMessage), listener.On(order.TypeCancelled, (*orders).cancelledMessage)
		options = append(options, listener.Format(protobuf.Registered()))
	}
	return listener.For(newOrders, append(options, listener.TypeHeader(order.TypeHeader), placed, cancelled)...)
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

func (s *orders) placedMessage(ctx context.Context, o *orderpb.Placed) error {
	return s.placed(ctx, order.Placed{ID: o.Id, Customer: int(o.Customer), Serial: o.Serial, Sent: o.Sent, SKU: o.Sku, Quantity: o.Quantity, Cents: o.Cents, Note: o.Note})
}

func (s *orders) cancelledMessage(ctx context.Context, o *orderpb.Cancelled) error {
	return s.cancelled(ctx, order.Cancelled{ID: o.Id, Customer: int(o.Customer), Serial: o.Serial, Sent: o.Sent, Refund: o.Refund, Reason: o.Reason})
}
