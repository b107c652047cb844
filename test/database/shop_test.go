package database_test

import (
	"context"
	"database/sql"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/database"
)

// roleVariable makes the test binary a replica of the shop.
const roleVariable = "HEADWATER_TEST_SHOP"

const shopCounters = 5

// runShop keeps raising the open counters, and sends each new count through an outbox.
func runShop() {
	app.Run(drivers, tallies, database.Relay("shop-outbox", database.Sends[string]("counts")),
		app.Job(func(ctx context.Context, db *sql.DB, outbox database.Outbox[string]) error {
			for tick := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-tick {
				// Whether it has committed or not, the table says what Kafka must get.
				_ = count(ctx, db, outbox, rand.N(shopCounters))
			}
			return nil
		}))
}

func count(ctx context.Context, db *sql.DB, outbox database.Outbox[string], counter int) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	var n string
	if err := tx.QueryRowContext(ctx, `UPDATE counters SET n = n + 1 WHERE id = $1 AND open RETURNING n`, counter).Scan(&n); err != nil {
		return err
	} else if err := outbox.In(tx).Send(ctx, strconv.Itoa(counter), n); err != nil {
		return err
	}
	return tx.Commit()
}
