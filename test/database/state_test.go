package database_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.uber.org/fx"

	"github.com/headwater/headwater/database"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

// counter notes each text with its key's count, and so does the timer that "ring" sets.
type counter struct {
	notary
	count  state.Value[int]
	timers state.Timers[string]
}

func (c *counter) add(ctx context.Context, text string) error {
	n, _ := c.count.Get(ctx)
	err := errors.Join(c.count.Set(ctx, n+1), c.note(ctx, fmt.Sprint(n+1, text)))
	if text == "ring" {
		err = errors.Join(err, c.timers.Set(ctx, "bell", listener.Now(ctx), "rung"))
	}
	return err
}

func (s *scene) counter(options ...listener.Option) fx.Option {
	return listener.For(func(out listener.Output[string], count state.Value[int], timers state.Timers[string]) *counter {
		return &counter{notary{s, out}, count, timers}
	}, append(options, listener.Group("notes"), listener.Topics("in"), listener.Emits[string]("out"), database.Transactional(), attempts(1),
		state.Keep[int]("count"), state.KeepTimers[string]("bells", state.WallClock),
		state.OnTimer(func(c *counter, ctx context.Context, t state.Timer[string]) error { return c.add(ctx, t.Value) }))...)
}

func (s *scene) sendToKey(texts ...string) {
	s.t.Helper()
	for _, text := range texts {
		s.k.Produce("in", harness.Record("k", text))
	}
}

func TestStateAndTimersThatOnlyTheDatabaseHasAreTakenFromIt(t *testing.T) {
	s := newScene(t)
	module := s.counter(listener.OnEvery((*counter).add))
	s.sendToKey("a", "ring")
	s.commitsLeft.Store(1)
	s.withoutCommits(module, `SELECT count(*) FROM notes`, "3")
	s.calls.Store(0)
	s.sendToKey("b")
	stop := s.start(module)
	s.wantOutcome("1a 2ring 3rung 4b", "1a 2ring 3rung 4b", "")
	want(t, "calls", s.calls.Load(), 1)
	must(t, stop())

	s.sendToKey("c")
	s.start(module)
	s.wantOutcome("1a 2ring 3rung 4b 5c", "1a 2ring 3rung 4b 5c", "")
	want(t, "the order of the emits", strings.Join(s.values("out"), " "), "1a 2ring 3rung 4b 5c")
	s.await(`SELECT count(*) FROM headwater_inbox`, "0")
}

func TestConstraintThatFailsAtTheCommitVetoesTheChangeOfState(t *testing.T) {
	s := newScene(t)
	s.exec(`CREATE TABLE known (note text PRIMARY KEY); CREATE TABLE uses (note text REFERENCES known DEFERRABLE INITIALLY DEFERRED)`)
	s.sendToKey("a", "unknown", "b")
	s.start(s.counter(listener.OnEvery(func(c *counter, ctx context.Context, text string) (err error) {
		if text == "unknown" {
			_, err = database.Tx(ctx).ExecContext(ctx, `INSERT INTO uses VALUES ($1)`, text)
		}
		return errors.Join(err, c.add(ctx, text))
	})))
	s.wantOutcome("1a 2b", "1a 2b", "unknown")
}

func TestChangeOfStateCountsOnceIfTheAnswerToItsCommitIsLost(t *testing.T) {
	needPostgres(t)
	s, front := newScene(t), harness.FreeAddr(t)
	link := harness.StartProxy(t, front, shared.server.Addr)
	s.env["DATABASE_URL"] = strings.Replace(s.url, shared.server.Addr, front, 1)
	// The commit waits for the test's lock.
	s.exec(`CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
		CREATE CONSTRAINT TRIGGER wait AFTER INSERT ON notes DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION wait()`)
	lock, err := s.db.BeginTx(t.Context(), nil)
	must(t, err)
	_, err = lock.Exec(`SELECT pg_advisory_xact_lock(1)`)
	must(t, err)
	s.sendToKey("a", "b")
	s.start(s.counter(listener.OnEvery((*counter).add)))
	s.await(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'`, "1")
	link.Cut()
	s.awaitMetric("database_transactions_total", "outage", positive)
	must(t, lock.Commit())
	s.wantOutcome("1a 2b", "1a 2b", "")
	want(t, "calls", s.calls.Load(), 2)
}
