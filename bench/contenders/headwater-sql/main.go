// Command headwater-sql inserts a row for each order, with the guarantee or without. It is a
// program of its own so that the driver is no part of the other contender's memory and start-up.
package main

import (
	"context"
	"database/sql"
	"log"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/database"
	"github.com/headwater/headwater/database/postgres"
	"github.com/headwater/headwater/listener"
)

func main() {
	m := meter.Start()
	options := []listener.Option{listener.Topics(m.Topic), listener.Group(m.Group)}
	switch m.Job {
	case meter.InsertOnce:
		options = append(options, database.Transactional(), listener.OnEvery((*inserts).once))
	case meter.InsertSharing:
		options = append(options, database.SharedTransactions(), listener.OnEvery((*inserts).once))
	case meter.InsertInTransaction:
		options = append(options, listener.OnEvery((*inserts).inTransaction))
	case meter.InsertAlone:
		options = append(options, listener.OnEvery((*inserts).alone))
	case meter.InsertBatchOnce:
		options = append(options, database.Transactional(), listener.OnBatch((*inserts).batchOnce, listener.Batch{}))
	case meter.InsertBatchAlone:
		options = append(options, listener.OnBatch((*inserts).batchAlone, listener.Batch{}))
	default:
		log.Fatalf("no job %q", m.Job)
	}
	app.Run(fx.Supply(m), database.Module(postgres.Driver), listener.For(func(m *meter.Meter, db *sql.DB) *inserts { return &inserts{m, db} }, options...))
}

// row is what both types of order have.
type row struct {
	ID       string `json:"id"`
	Customer int64  `json:"customer"`
	Serial   int64  `json:"serial"`
}

type inserts struct {
	meter *meter.Meter
	db    *sql.DB
}

// exec is ExecContext of a pool or a transaction.
type exec func(context.Context, string, ...any) (sql.Result, error)

func (s *inserts) once(ctx context.Context, r row) error {
	return s.insert(ctx, database.Tx(ctx).ExecContext, r)
}

func (s *inserts) alone(ctx context.Context, r row) error { return s.insert(ctx, s.db.ExecContext, r) }

func (s *inserts) inTransaction(ctx context.Context, r row) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := s.insert(ctx, tx.ExecContext, r); err != nil {
		return err
	}
	return tx.Commit()
}

func (s *inserts) insert(ctx context.Context, exec exec, r row) error {
	_, err := exec(ctx, `INSERT INTO orders (id, customer, serial) VALUES ($1, $2, $3)`, r.ID, r.Customer, r.Serial)
	if err == nil {
		s.meter.Handled(r.ID)
	}
	return err
}

func (s *inserts) batchOnce(ctx context.Context, rows []row) error {
	return s.insertAll(ctx, database.Tx(ctx).ExecContext, rows)
}

func (s *inserts) batchAlone(ctx context.Context, rows []row) error {
	return s.insertAll(ctx, s.db.ExecContext, rows)
}

func (s *inserts) insertAll(ctx context.Context, exec exec, rows []row) error {
	ids, customers, serials := make([]string, len(rows)), make([]int64, len(rows)), make([]int64, len(rows))
	for i, r := range rows {
		ids[i], customers[i], serials[i] = r.ID, r.Customer, r.Serial
	}
	_, err := exec(ctx, `INSERT INTO orders (id, customer, serial) SELECT * FROM unnest($1::text[], $2::bigint[], $3::bigint[])`, ids, customers, serials)
	if err != nil {
		return err
	}
	for _, id := range ids {
		s.meter.Handled(id)
	}
	return nil
}
