package orders

import (
	"context"

	"go.uber.org/fx"

	"github.com/headwater/headwater/database"
	"github.com/headwater/headwater/listener"
)

// BookGroup is the consumer group of [Book].
const BookGroup = "orders-book"

// Book writes one row and one record for each payment. The app needs a database.Module too.
var Book = fx.Options(
	// It has no unique constraint, so a repeat would show.
	database.Tables(`CREATE TABLE IF NOT EXISTS payments (order_id text, amount bigint)`),
	listener.For(newBookkeeper,
		listener.Group(BookGroup),
		listener.Topics(PaymentsTopic),
		listener.Emits[Payment](BookedTopic, listener.Type(PaymentBooked)),
		database.Transactional(),

		listener.On(PaymentReceived, (*bookkeeper).book),
	),
)

type bookkeeper struct{ booked listener.Output[Payment] }

func newBookkeeper(booked listener.Output[Payment]) *bookkeeper { return &bookkeeper{booked} }

func (b *bookkeeper) book(ctx context.Context, p Payment) error {
	if _, err := database.Tx(ctx).ExecContext(ctx, `INSERT INTO payments (order_id, amount) VALUES ($1, $2)`, p.Order, p.Amount); err != nil {
		return err
	}
	return b.booked.Emit(ctx, p.Order, p)
}
