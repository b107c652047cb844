package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/headwater/headwater/internal/commit/inbox"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
)

// Transaction implements inbox.Transaction.
type Transaction struct {
	// Tx is what the handler gets.
	Tx *sql.Tx

	of    *partition
	ctx   context.Context
	level int
	span  trace.Span
	guard guard
	// last are statements that go with the commit.
	last []Statement
	// known is from before the transaction's snapshot.
	known witness
	// added are called after a commit.
	added []func()
	// chain has the connection, and a time if that may be passed on. passed is set once another has it, and the turn.
	chain
	passed bool
}

type handlerKey struct{}

// From returns the transaction of the handler that ctx stems from, or nil.
func From(ctx context.Context) *Transaction {
	t, _ := ctx.Value(handlerKey{}).(*Transaction)
	return t
}

// Begin implements inbox.Partition.
func (p *partition) Begin(ctx context.Context, level int) (inbox.Transaction, error) {
	db, asked := p.db, time.Now()
	if err := db.turns.acquire(ctx); err != nil {
		return nil, err
	} else if err := db.lock(ctx); err != nil {
		db.turns.release()
		return nil, err
	}
	db.metrics.wait.Observe(time.Since(asked).Seconds())
	return p.start(ctx, level, chain{})
}

// Follow implements inbox.Partition.
func (p *partition) Follow(ctx context.Context, level int) (inbox.Transaction, error) {
	db, asked := p.db, time.Now()
	if db.config.Driver.OneWriter {
		return p.Begin(ctx, level)
	}
	on, err := db.turns.follow(ctx)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	if db.metrics.wait.Observe(now.Sub(asked).Seconds()); on.conn == nil {
		on.began = now
	}
	return p.start(ctx, level, on)
}

func (p *partition) newTransaction(ctx context.Context, level int) *Transaction {
	return &Transaction{of: p, ctx: ctx, level: level, known: p.witness(), guard: guard{ctx: ctx, Terms: Terms{Owner: p.owner}, classify: p.db.config.Driver.Classify}}
}

// start takes over the caller's turn.
func (p *partition) start(ctx context.Context, level int, on chain) (inbox.Transaction, error) {
	db, t := p.db, p.newTransaction(ctx, level)
	err := errors.New("the database is down")
	if t.chain = on; !db.Down() {
		err = t.begin()
	}
	if err != nil {
		t.leave()
		_ = db.suspect(ctx, err)
		return nil, fmt.Errorf("beginning a transaction: %w", err)
	}
	t.trace()
	return t, nil
}

func (t *Transaction) trace() {
	if parent := trace.SpanFromContext(t.ctx); parent.IsRecording() {
		_, t.span = parent.TracerProvider().Tracer("github.com/headwater/headwater").Start(t.ctx, "transaction",
			trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(attribute.String("db.system.name", t.of.db.config.Driver.System)))
	}
}

// guarded returns the context for beginning the transaction.
func (t *Transaction) guarded() context.Context {
	return context.WithValue(t.ctx, guardKey{}, &t.guard)
}

// begin keeps its turn for a while if the server refuses a further connection, but the pool has
// others. Otherwise all the records in line would fail after it, and back off.
func (t *Transaction) begin() (err error) {
	db, ctx := t.of.db, t.guarded()
	for began := time.Now(); ; {
		if t.conn == nil {
			t.conn, err = db.Pool.Conn(ctx)
		}
		if t.conn != nil {
			t.Tx, err = t.conn.BeginTx(ctx, &sql.TxOptions{Isolation: sql.IsolationLevel(t.level)})
			return err
		} else if db.classify(err) != Outage || db.Pool.Stats().OpenConnections == 0 || time.Since(began) > patience {
			return err
		}
		select {
		case <-time.After(probeInterval):
		case <-ctx.Done():
			return err
		}
	}
}

// Within implements inbox.Transaction.
func (t *Transaction) Within(ctx context.Context) context.Context {
	return context.WithValue(ctx, handlerKey{}, t)
}

// Add implements inbox.Transaction.
func (t *Transaction) Add(to inbox.Partition, offset int64, effects []byte) {
	p := to.(*partition)
	if lock := p.db.config.Driver.LockShared; lock != "" {
		t.last = append(t.last, Statement{lock, []any{p.id}})
	}
	t.last = append(t.last, p.claim([]int64{offset}, effects, t.level, witness{row: record.NoOffset})...)
	t.added = append(t.added, func() { p.seen(offset) })
}

// Commit implements inbox.Transaction.
func (t *Transaction) Commit(offsets []int64, effects []byte) *failure.Error {
	if len(offsets) == 0 {
		return t.commit(nil, nil)
	}
	return t.commit(t.of.claim(offsets, effects, t.level, t.known), offsets)
}

// commit takes the statements that add the rows of those offsets.
func (t *Transaction) commit(statements []Statement, offsets []int64) *failure.Error {
	statements = append(statements, t.last...)
	t.guard.allow(statements, t.of.db.turns.wants(t.chain))
	err := t.Tx.Commit()
	if err == nil && t.guard.deferred != nil {
		t.guard.done, t.guard.lost, err = t.await(t.guard.deferred)
	}
	if err == nil {
		t.of.seen(offsets...)
		for _, added := range t.added {
			added()
		}
		return t.end(committed, nil)
	} else if errors.Is(err, sql.ErrTxDone) {
		err = ErrEnded
	}
	done, lost := t.guard.outcome()
	failed, class := failure.Of(err), t.of.db.classify(err)
	if done < len(statements) && !lost && (class == Other || class == Data) && !errors.Is(err, ErrEnded) && !errors.Is(err, ErrAborted) {
		// No statement of the handler's has failed. The next attempt finds the row, if there is one.
		return t.end(refused, failure.New(failure.Unavailable, hidden{"the inbox refused the record, as it does if another replica has handled it", err}))
	}
	return t.end(t.judge(failed))
}

// hidden keeps an error of Headwater's own statements from passing for one about the record's data.
type hidden struct {
	what  string
	cause error
}

func (h hidden) Error() string { return h.what + ": " + h.cause.Error() }

// Rollback implements inbox.Transaction.
func (t *Transaction) Rollback(failed *failure.Error) *failure.Error {
	t.guard.discardIf(t.of.db.classify(failed) == Outage)
	_ = t.Tx.Rollback() // The guard has the outcome, also if the handler has ended the transaction.
	return t.end(t.judge(failed))
}

// judge takes a failure off the record where the database is to blame.
func (t *Transaction) judge(failed *failure.Error) (result, *failure.Error) {
	// Asking whether the database is well takes a connection.
	t.leave()
	db := t.of.db
	_, lost := t.guard.outcome()
	class := db.classify(failed)
	switch cutShort := failed.Kind == failure.Timeout || errors.Is(failed, context.DeadlineExceeded); {
	case t.ctx.Err() != nil || class == Idle:
		return rolledBack, failed
	case class == Conflict:
		// At a random time, so that the same transactions do not meet again.
		return conflict, &failure.Error{Kind: failure.Unavailable, Err: failed, After: 5*time.Millisecond + rand.N(50*time.Millisecond)}
	case class == Outage || lost:
		// A deadline can cost the connection too. If the database is well, that is the handler's doing.
		if well := db.answers(); !well || !cutShort {
			return outage, failure.New(failure.Unavailable, failed)
		}
	}
	return rolledBack, failed
}

// leave gives up the connection and the turn, unless that has been done.
func (t *Transaction) leave() {
	if t.passed {
		return
	} else if t.passed = true; t.conn != nil {
		_ = t.conn.Close() // The pool may have taken it back already.
	}
	t.of.db.unlock()
	t.of.db.turns.release()
}

func (t *Transaction) end(how result, failed *failure.Error) *failure.Error {
	t.leave()
	t.of.db.metrics.transactions[how].Inc()
	return t.endSpan(how, failed)
}

func (t *Transaction) endSpan(how result, failed *failure.Error) *failure.Error {
	if t.span != nil {
		if t.span.SetAttributes(attribute.String("headwater.transaction.result", string(how))); failed != nil {
			t.span.SetStatus(codes.Error, failed.Error())
		}
		t.span.End()
	}
	return failed
}
