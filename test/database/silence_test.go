package database_test

import (
	"context"
	"database/sql"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headwater/headwater/database"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

func TestServerThatFallsSilentHoldsNoHandlerForLong(t *testing.T) {
	t.Parallel()
	needPostgres(t)
	for _, before := range []string{"the first statement", "the commit"} {
		t.Run(before, func(t *testing.T) {
			s, front := newScene(t), harness.FreeAddr(t)
			link := harness.StartProxy(t, front, shared.server.Addr)
			s.env["DATABASE_URL"] = strings.Replace(s.url, shared.server.Addr, front, 1)
			var struck atomic.Bool
			resume := make(chan func(), 1)
			strike := func(now string) {
				if now == before && !struck.Swap(true) {
					resume <- link.Stall()
				}
			}
			s.start(s.listener(attempts(1), listener.OnEvery(func(n *notary, ctx context.Context, text string) error {
				strike("the first statement")
				defer strike("the commit")
				return n.note(ctx, text)
			})))
			s.send("a")
			func() {
				defer (<-resume)()
				s.awaitMetric("database_transactions_total", "outage", positive)
			}()
			s.wantOutcome("a", "a", "")
		})
	}
}

func TestSlowHandlerAndSlowStatementOfALiveReplicaAreLeftAlone(t *testing.T) {
	needPostgres(t)
	s := newScene(t)
	s.send("handler", "statement")
	s.start(s.listener(attempts(1), listener.OnEvery(func(n *notary, ctx context.Context, text string) error {
		err := n.note(ctx, text)
		if err == nil && text == "handler" {
			_, err = s.db.ExecContext(ctx, `SELECT pg_sleep(8)`)
		} else if err == nil {
			_, err = database.Tx(ctx).ExecContext(ctx, `SELECT pg_sleep(8)`)
		}
		return err
	})))
	s.wantOutcome("handler statement", "handler statement", "")
	want(t, "calls", s.calls.Load(), 2)
}

func TestFrozenReplicaLosesItsLocksToTheNextOwner(t *testing.T) {
	needPostgres(t)
	s := newScene(t)
	s.exec(`ALTER TABLE notes ADD UNIQUE (note)`)
	s.send("a")
	frozen, thaw := make(chan struct{}), make(chan struct{})
	defer close(thaw)
	// Its connection to Kafka goes, and nothing more is heard on the one to the database.
	front := harness.FreeAddr(t)
	link := harness.StartProxy(t, front, shared.server.Addr)
	s.env["DATABASE_URL"], s.env["SHUTDOWN_TIMEOUT"] = strings.Replace(s.url, shared.server.Addr, front, 1), "1s"
	stop := s.start(s.listener(listener.OnEvery(func(n *notary, ctx context.Context, text string) error {
		err := n.note(ctx, text)
		close(frozen)
		<-thaw
		return err
	})))
	<-frozen
	defer link.Stall()()
	_ = stop() // Its handler does not end.

	s.env["DATABASE_URL"] = s.url
	s.start(s.listener(attempts(1), listener.OnEvery((*notary).note)))
	s.wantOutcome("a", "a", "")
}

func TestCommitThatWaitsForASynchronousStandbyIsNeverCancelled(t *testing.T) {
	t.Parallel()
	db, primary := newPrivateStore(t, "fsync=off", "synchronous_standby_names=absent", "synchronous_commit=local")
	s := sceneOn(db)
	o := s.newOwner()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	tx, handlers := o.begin(ctx, sql.LevelDefault)
	_, err := handlers.ExecContext(ctx, `SET LOCAL synchronous_commit = on; INSERT INTO notes VALUES ('a')`)
	must(t, err)
	committed := make(chan bool)
	go func() { committed <- tx.Commit([]int64{7}, nil) == nil }()
	const waiting = `SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'`
	s.await(waiting, "1")
	cancel()
	want(t, "the commit has succeeded", <-committed, false)
	harness.Eventually(t, "the connection's end", func() bool { return o.db.Pool.Stats().InUse == 0 })
	want(t, "commits that wait", s.text(waiting), "1")
	want(t, "rows that others see", s.text(`SELECT count(*) FROM notes`), "0")
	must(t, primary.Stop(t.Context(), true))
}

func TestPgBouncerNeedsNoSettingAndItsOutageUsesUpNoAttempt(t *testing.T) {
	t.Parallel()
	db, server := newPrivateStore(t, "fsync=off")
	s, notes := sceneOn(db), numbered(60)
	pooler, err := server.PgBouncer(t.Context(), harness.FreeAddr(t), "default_pool_size=3", "server_round_robin=1", "server_login_retry=1", "query_wait_timeout=2")
	must(t, err)
	t.Cleanup(func() { must(t, pooler.Destroy(t.Context())) })
	s.env["DATABASE_URL"] = pooler.URL("absent")
	began := time.Now()
	wantIn(t, s.refusal(drivers, s.listener(listener.OnEvery((*notary).note))), "08P01")
	want(t, "a refused login ends the start at once", time.Since(began) < time.Minute, true)

	s.env["DATABASE_URL"] = pooler.URL("postgres")
	module := s.listener(attempts(1), listener.OnEvery(func(n *notary, ctx context.Context, text string) error {
		prepared, err := database.Tx(ctx).PrepareContext(ctx, `SELECT $1::text`)
		if err == nil {
			err = prepared.QueryRowContext(ctx, text).Scan(&text)
		}
		if err == nil {
			err = n.note(ctx, text)
		}
		return listener.Permanent(err)
	}))
	stop := s.start(module)
	s.send(notes[:50]...)
	s.wantOutcome(sorted(notes[:50]), sorted(notes[:50]), "")

	must(t, server.Stop(t.Context(), true))
	s.send(notes[50:]...)
	s.awaitMetric("database_up", "", zero)
	must(t, server.Start(t.Context()))
	s.wantOutcome(sorted(notes), sorted(notes), "")
	must(t, stop())
}
