package database_test

import (
	"context"
	"database/sql"
	"fmt"

	"go.uber.org/fx"

	"github.com/headwater/headwater/database"
	"github.com/headwater/headwater/database/sqlite"
	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

type Payment struct {
	Order  string
	Amount int
}

type Ledger struct{ booked listener.Output[Payment] }

func NewLedger(booked listener.Output[Payment]) *Ledger { return &Ledger{booked} }

func (l *Ledger) Book(ctx context.Context, p Payment) error {
	if err := l.booked.Emit(ctx, p.Order, p); err != nil {
		return err
	}
	_, err := database.Tx(ctx).ExecContext(ctx, `INSERT INTO payments VALUES ($1, $2)`, p.Order, p.Amount)
	return err
}

// A record that breaks a constraint leaves neither a row nor an emit.
func ExampleTransactional() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	var db *sql.DB
	a := listenertest.New(t, fx.Populate(&db),
		database.Module(sqlite.Driver),
		database.Tables(`CREATE TABLE IF NOT EXISTS payments (order_id text, amount bigint CHECK (amount > 0))`),
		listener.For(NewLedger,
			listener.Group("ledger"),
			listener.Topics("payments"),
			listener.Emits[Payment]("booked"),
			listener.Retry(listener.Backoff{Attempts: 1}),
			database.Transactional(),
			listener.OnEvery((*Ledger).Book),
		),
	)

	a.Send("payments", "o-1", Payment{"o-1", 700})
	a.Send("payments", "o-1", Payment{"o-1", -5})

	var total int
	err := db.QueryRow(`SELECT sum(amount) FROM payments`).Scan(&total)
	fmt.Println(total, err, len(a.Records("booked")), len(a.DeadLetters("payments")))
	// Output: 700 <nil> 1 1
}

// Only what is committed is sent.
func ExampleOutbox() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	var db *sql.DB
	var outbox database.Outbox[Payment]
	a := listenertest.New(t, fx.Populate(&db, &outbox),
		database.Module(sqlite.Driver),
		database.Relay("till-outbox", database.Sends[Payment]("payments", listener.Type("payment.received"))),
	)

	for i, end := range []func(*sql.Tx) error{(*sql.Tx).Rollback, (*sql.Tx).Commit} {
		tx, err := db.Begin()
		if err != nil {
			t.Fatal(err)
		}
		fmt.Println(outbox.In(tx).Send(context.Background(), "o-1", Payment{"o-1", 100 + i}), end(tx))
	}

	for _, sent := range listenertest.Emitted[Payment](a, "payments") {
		fmt.Println(sent.Key, sent.Value)
	}
	// Output:
	// <nil> <nil>
	// <nil> <nil>
	// o-1 {o-1 101}
}

// The handler is the same as with a transaction for each record.
func ExampleSharedTransactions() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t,
		database.Module(sqlite.Driver),
		database.Tables(`CREATE TABLE IF NOT EXISTS payments (order_id text, amount bigint)`),
		listener.For(NewLedger,
			listener.Group("ledger"),
			listener.Topics("payments"),
			listener.Emits[Payment]("booked"),
			database.SharedTransactions(),
			listener.OnEvery((*Ledger).Book),
		),
	)

	a.Send("payments", "o-1", Payment{"o-1", 700})

	fmt.Println(len(a.Records("booked")))
	// Output: 1
}
