package database_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

func (s *scene) awaitMetric(name, label string, holds func(float64) bool) {
	s.t.Helper()
	harness.Eventually(s.t, "a change of "+name, func() bool { return holds(s.metric(name, label)) })
}

func zero(v float64) bool     { return v == 0 }
func positive(v float64) bool { return v > 0 }

// The steps share one server, which takes a second to make.
func TestOutageOfAnyKindUsesUpNoAttempt(t *testing.T) {
	t.Parallel()
	db, server := newPrivateStore(t, "fsync=off")
	s, front := sceneOn(db), harness.FreeAddr(t)
	link := harness.StartProxy(t, front, server.Addr)
	s.exec(`CREATE ROLE service LOGIN; GRANT ALL ON SCHEMA public TO service; GRANT ALL ON notes TO service`)
	s.env["DATABASE_URL"] = strings.Replace(s.url, "postgres@"+server.Addr, "service@"+front, 1)
	var midway atomic.Pointer[func()]
	s.start(s.listener(attempts(1), listener.Timeout(3*time.Second), listener.OnEvery(func(n *notary, ctx context.Context, text string) error {
		if strike := midway.Swap(nil); strike != nil {
			(*strike)()
		}
		// Even an error that says so is not the record's.
		return listener.Permanent(n.note(ctx, text))
	})))

	t.Log("the server crashes under a handler")
	midway.Store(new(func() { _ = server.Stop(t.Context(), true) }))
	s.send("a")
	s.awaitMetric("database_up", "", zero)
	s.send("b")
	must(t, server.Start(t.Context()))
	s.wantOutcome("a b", "a b", "")
	want(t, "calls", s.calls.Load(), 3)
	want(t, "database_up", s.metric("database_up", ""), 1)

	t.Log("the server turns read-only, as a standby is")
	before := s.metric("database_transactions_total", "outage")
	s.exec(`ALTER ROLE service SET default_transaction_read_only = on`)
	link.Cut()
	s.send("c")
	s.awaitMetric("database_transactions_total", "outage", func(v float64) bool { return v > before+1 })
	s.exec(`ALTER ROLE service RESET default_transaction_read_only`)
	s.wantOutcome("a b c", "a b c", "")

	t.Log("the server takes fewer connections than the pool may open")
	s.exec(`ALTER ROLE service CONNECTION LIMIT 2`)
	link.Cut()
	notes := numbered(50)
	s.send(notes...)
	all := sorted(notes) + " a b c"
	s.wantOutcome(all, all, "")
	s.exec(`ALTER ROLE service CONNECTION LIMIT -1`)

	t.Log("the network falls silent until the handler times out")
	resume := make(chan func(), 1)
	s.awaitMetric("database_up", "", positive)
	midway.Store(new(func() { resume <- link.Stall() }))
	s.send("d")
	s.awaitMetric("database_up", "", zero)
	(<-resume)()
	s.wantOutcome(all+" d", all+" d", "")
}
