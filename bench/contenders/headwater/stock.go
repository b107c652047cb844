package main

import (
	"context"

	"go.uber.org/fx"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/stock"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

func stockModule(options []listener.Option) fx.Option {
	return listener.For(newShops, append(options,
		state.KeepMap[string, stock.Item]("items"),
		listener.On(stock.TypeFill, (*shops).fill),
		listener.On(stock.TypePing, (*shops).ping),
		listener.On(stock.TypeAudit, (*shops).audit),
	)...)
}

type shops struct {
	items state.Map[string, stock.Item]
	meter *meter.Meter
}

func newShops(m *meter.Meter, items state.Map[string, stock.Item]) *shops { return &shops{items, m} }

func (s *shops) fill(ctx context.Context, r stock.Request) error {
	for i := range r.Items {
		item := stock.NewItem(r.Shop, i)
		if err := s.items.Put(ctx, item.SKU, item); err != nil {
			return err
		}
	}
	return nil
}

func (s *shops) ping(context.Context, stock.Request) error {
	s.meter.Handled("")
	return nil
}

func (s *shops) audit(ctx context.Context, r stock.Request) error {
	var worth int64
	for _, item := range s.items.All(ctx) {
		worth += item.Worth()
	}
	s.meter.Fold(r.Shop, worth)
	s.meter.Handled("")
	return nil
}
