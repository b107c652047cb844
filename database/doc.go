// Package database extends exactly once to a SQL database.
//
//	app.Run(
//		database.Module(postgres.Driver),
//		listener.For(New,
//			listener.Group("ledger"),
//			listener.Topics("payments"),
//			database.Transactional(),
//			listener.On("payment.received", (*Ledger).Book),
//		),
//	)
//
//	func (l *Ledger) Book(ctx context.Context, p Payment) error {
//		_, err := database.Tx(ctx).ExecContext(ctx, `INSERT INTO payments VALUES ($1, $2)`, p.Order, p.Amount)
//		return err
//	}
//
// A handler's writes, its emits and its record's progress take effect once, through crashes and
// hand-overs, while keys still run in parallel. Outside a handler, an [Outbox] sends a record as a
// part of a transaction.
//
// The drivers are packages of their own, so that a service links only those that it names.
package database
