package database_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/fx"

	"github.com/headwater/headwater/database"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

func (s *scene) causeOfDeadLetter(note string) string {
	s.t.Helper()
	for _, r := range s.k.Read("in-dlt") {
		if string(r.Value) == note {
			return harness.Header(r, "kafka_dlt-exception-message")
		}
	}
	return ""
}

func TestCallThatFailsInAnyWayLeavesNoRowAndNoEmit(t *testing.T) {
	s := newScene(t)
	s.send("fine", "error", "panic", "timeout", "commit", "rollback", "sql-rollback", "bad")
	s.start(s.listener(attempts(2), listener.Timeout(2*time.Second), listener.OnEvery(func(n *notary, ctx context.Context, text string) error {
		if err := n.note(ctx, text); err != nil {
			return err
		}
		switch tx := database.Tx(ctx); text {
		case "error":
			return errors.New("no")
		case "panic":
			panic("no")
		case "timeout":
			<-ctx.Done()
		case "commit":
			_ = tx.Commit()
		case "rollback":
			_ = tx.Rollback()
		case "sql-rollback":
			_, _ = tx.ExecContext(ctx, "ROLLBACK")
		}
		return nil
	})))
	s.wantOutcome("fine", "fine", "bad commit error panic rollback sql-rollback timeout")
	want(t, "calls", s.calls.Load(), 1+7*2)
	for _, note := range []string{"commit", "rollback", "sql-rollback"} {
		wantIn(t, s.causeOfDeadLetter(note), "a handler must not commit or roll back")
	}
	wantIn(t, s.causeOfDeadLetter("bad"), "constraint")
}

func TestRecordThatSucceedsInARetryTopicIsWrittenOnce(t *testing.T) {
	s := newScene(t)
	s.send("a")
	s.start(s.listener(listener.RetryTopics(time.Millisecond, time.Millisecond), listener.OnEvery(func(n *notary, ctx context.Context, text string) error {
		if err := n.note(ctx, text); err != nil || n.calls.Load() == 3 {
			return err
		}
		return errors.New("not yet")
	})))
	s.k.ReadAtLeast("out", 1)
	s.k.WaitCaughtUp("notes-retry", "in-retry")
	s.wantOutcome("a", "a", "")
	want(t, "retries", sorted(s.values("in-retry")), "a a")
}

func TestConstraintViolationsOpenNoBreaker(t *testing.T) {
	s := newScene(t)
	s.send("bad", "bad", "bad")
	s.start(s.listener(attempts(1), listener.Breaker(2, time.Hour), listener.OnEvery((*notary).note)))
	s.wantOutcome("", "", "bad bad bad")
}

func TestBatchHasOneTransactionAndOnlyItsBadRecordFails(t *testing.T) {
	for name, report := range map[string]func(int, error) error{
		"as the batch's error": func(_ int, err error) error { return err },
		"as its own":           listener.Failed,
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.send("a", "b", "c", "d", "e", "bad", "f", "g")
			s.start(s.listener(attempts(1), listener.OnBatch(func(n *notary, ctx context.Context, texts []string) (failed error) {
				for i, text := range texts {
					failed = errors.Join(failed, report(i, n.note(ctx, text)))
				}
				return failed
			}, listener.Batch{Records: 4, Wait: time.Minute})))
			s.wantOutcome("a b c d e f g", "a b c d e f g", "bad")

			before := s.metric("database_transactions_total", "committed")
			s.send("h", "i", "j", "k")
			s.k.WaitCaughtUp("notes", "in")
			want(t, "transactions of a batch", s.metric("database_transactions_total", "committed")-before, 1)
		})
	}
}

func TestErrorThatShowsOnlyAtTheCommitIsTheRecordsOwn(t *testing.T) {
	needPostgres(t)
	s := newScene(t)
	s.exec(`ALTER TABLE notes ADD UNIQUE (note) DEFERRABLE INITIALLY DEFERRED`)
	s.send("a", "a", "bad")
	s.start(s.listener(attempts(1), listener.OnEvery(func(n *notary, ctx context.Context, text string) error {
		_ = n.note(ctx, text)
		return nil
	})))
	s.wantOutcome("a", "a", "a bad")
	wantIn(t, s.causeOfDeadLetter("a"), "duplicate key")
	wantIn(t, s.causeOfDeadLetter("bad"), "the handler did not return that error")
}

func TestStatementThatCannotBeSentOrTakesTooLongIsTheRecordsOwn(t *testing.T) {
	needPostgres(t)
	s := newScene(t)
	s.send("syntax", "overflow", "count", "slow", "idle", "fine")
	s.env["DATABASE_URL"] += "&idle_in_transaction_session_timeout=1s"
	s.start(s.listener(attempts(1), listener.OnEvery(func(n *notary, ctx context.Context, text string) (err error) {
		switch tx := database.Tx(ctx); text {
		case "syntax":
			_, err = tx.ExecContext(ctx, `SELEKT $1`, 1)
		case "overflow":
			_, err = tx.ExecContext(ctx, `SELECT $1::int2`, 1<<20)
		case "count":
			_, err = tx.ExecContext(ctx, `SELECT $1::int`, 1, 2)
		case "slow":
			ctx, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
			defer cancel()
			_, err = tx.ExecContext(ctx, `SELECT pg_sleep($1)`, 1000)
		case "idle":
			var pid int
			err = tx.QueryRowContext(ctx, `SELECT pg_backend_pid()`).Scan(&pid)
			for alive, tick := true, time.Tick(50*time.Millisecond); alive && err == nil; <-tick {
				err = s.db.QueryRowContext(ctx, `SELECT count(*) > 0 FROM pg_stat_activity WHERE pid = $1`, pid).Scan(&alive)
			}
		default:
			err = n.note(ctx, text)
		}
		return err
	})))
	s.wantOutcome("fine", "fine", "count idle overflow slow syntax")
	wantIn(t, s.causeOfDeadLetter("overflow"), "int2")
	wantIn(t, s.causeOfDeadLetter("idle"), "idle-in-transaction")
}

// meeting holds each of the first n callers until all have come.
func meeting(n int) func(context.Context) {
	var come atomic.Int64
	all := make(chan struct{})
	return func(ctx context.Context) {
		if come.Add(1) == int64(n) {
			close(all)
		}
		select {
		case <-all:
		case <-ctx.Done():
		}
	}
}

func TestDeadlockUsesUpNoAttempt(t *testing.T) {
	needPostgres(t)
	s, meet := newScene(t), meeting(2)
	s.send("12", "21")
	s.start(s.listener(attempts(1), listener.OnEvery(func(n *notary, ctx context.Context, text string) error {
		for _, lock := range text {
			if _, err := database.Tx(ctx).ExecContext(ctx, `SELECT pg_advisory_xact_lock($1)`, lock); err != nil {
				return fmt.Errorf("locking: %w", err)
			}
			meet(ctx)
		}
		return n.note(ctx, text)
	})))
	s.wantOutcome("12 21", "12 21", "")
	want(t, "there was a deadlock", s.metric("database_transactions_total", "conflict") > 0, true)
}

func TestSerialisationFailureUsesUpNoAttempt(t *testing.T) {
	needPostgres(t)
	s, meet := newScene(t), meeting(4)
	s.send("a", "b", "c", "d")
	s.start(s.listener(attempts(1), database.Isolation(sql.LevelSerializable), listener.OnEvery(func(n *notary, ctx context.Context, _ string) error {
		var count string
		if err := database.Tx(ctx).QueryRowContext(ctx, `SELECT count(*) FROM notes`).Scan(&count); err != nil {
			return err
		}
		meet(ctx)
		return n.note(ctx, count)
	})))
	s.wantOutcome("0 1 2 3", "0 1 2 3", "")
	want(t, "there was a serialisation failure", s.metric("database_transactions_total", "conflict") > 0, true)
}

func numbered(n int) (notes []string) {
	for i := range n {
		notes = append(notes, fmt.Sprintf("%04d", i))
	}
	return notes
}

func TestHundredsOfWorkersShareASmallPoolAndLeaveRoomInIt(t *testing.T) {
	s, notes := newScene(t), numbered(300)
	s.env["DATABASE_MAX_CONNECTIONS"] = "3"
	s.send(notes...)
	var db *sql.DB
	var mu sync.Mutex
	var open []int
	s.start(fx.Populate(&db), s.listener(attempts(1), listener.Workers(300), listener.OnEvery(func(n *notary, ctx context.Context, text string) error {
		mu.Lock()
		open = append(open, db.Stats().OpenConnections)
		mu.Unlock()
		// This needs a second connection, while the first is held.
		return errors.Join(db.PingContext(ctx), n.note(ctx, text))
	})))
	s.wantOutcome(sorted(notes), sorted(notes), "")
	want(t, "the pool's bound holds", slices.Max(open) <= 3, true)
}

func TestTransactionIsASpanWithinItsAttempt(t *testing.T) {
	s, recorder := newScene(t), tracetest.NewSpanRecorder()
	s.send("a")
	s.start(s.listener(listener.OnEvery((*notary).note)),
		fx.Provide(func() trace.TracerProvider { return sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)) }))
	s.wantOutcome("a", "a", "")
	spans := recorder.Ended()
	if len(spans) != 2 || spans[0].Name() != "transaction" || spans[0].Parent().SpanID() != spans[1].SpanContext().SpanID() {
		t.Fatalf("want a transaction within an attempt, got %v", spans)
	}
}
