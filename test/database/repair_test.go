package database_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/database"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

// The notes are unique, so a handler that is called for a row which the database has would fail.
func TestRepairWritesOnlyTheMissingRowsOfAListenerWithState(t *testing.T) {
	for _, backup := range []string{"before any record", "after a commit", "between two commits"} {
		t.Run(backup, func(t *testing.T) {
			s := newScene(t)
			s.exec(`CREATE UNIQUE INDEX once ON notes (note)`)
			module := s.counter(listener.OnEvery((*counter).add))
			stop := s.start(module)
			harness.Eventually(t, "a commit", func() bool { return len(s.k.Commits("notes", "in")) > 0 })
			var restore func()
			if backup == "before any record" {
				restore = s.backUp()
			}
			s.sendToKey("a", "b")
			s.wantOutcome("1a 2b", "1a 2b", "")
			if must(t, stop()); backup == "after a commit" {
				restore = s.backUp()
			} else if backup == "between two commits" {
				// The database has the change of state, and its checkpoint is put back to before that.
				s.exec(`CREATE TABLE checkpoints AS SELECT * FROM headwater_partitions`)
				s.sendToKey("ring")
				s.withoutCommits(module, `SELECT count(*) FROM notes`, "4")
				restore = s.backUp()
				s.exec(`DELETE FROM old_headwater_partitions; INSERT INTO old_headwater_partitions SELECT * FROM checkpoints`)
			}
			if backup != "between two commits" {
				s.sendToKey("ring")
			}
			stop = s.start(module)
			s.k.ReadAtLeast("out", 4)
			s.sendToKey("c")
			const all = "1a 2b 3ring 4rung 5c"
			s.wantOutcome(all, all, "")
			must(t, stop())

			restore()
			kept := len(s.column(`SELECT note FROM notes`))
			wantIn(t, s.failure(module), "state has moved past", "`headwater repair notes`")
			refusal, err := s.headwater("repair", "notes")
			wantIn(t, fmt.Sprint(refusal, err), "reads in/0 again", "add --yes", "exit status 1")
			wantIn(t, s.mustRun("repair", "notes", "--yes", "--json"), `"applied":true`)
			wantIn(t, s.mustRun("repair", "notes", "--yes"), "lacks nothing")
			s.calls.Store(0)
			s.sendToKey("d")
			s.start(module)
			s.wantOutcome(all+" 6d", all+" 6d", "")
			want(t, "calls", int(s.calls.Load()), 6-kept)
		})
	}
}

// second is a number that is also its own time.
type second int

func (s second) EventTime() time.Time { return time.Unix(1_700_000_040+int64(s), 0) }

// closer notes the sum of each minute's numbers.
type closer struct {
	notary
	sums state.Windows[int]
}

func (s *scene) closer() fx.Option {
	return listener.For(func(out listener.Output[string], sums state.Windows[int]) *closer {
		return &closer{notary{s, out}, sums}
	},
		listener.Group("notes"), listener.Topics("in"), listener.Emits[string]("out"), database.Transactional(), attempts(1),
		state.KeepWindows[int]("sums", state.Windowing{Size: time.Minute}),
		listener.OnEvery(func(c *closer, ctx context.Context, n second) error {
			return c.sums.Update(ctx, func(sum int) int { return sum + int(n) })
		}),
		state.OnClose(func(c *closer, ctx context.Context, w state.Window[int]) error {
			return c.note(ctx, fmt.Sprint(w.Value))
		}))
}

func TestWindowsWriteTheirRowsOnceThroughACrashAndARestore(t *testing.T) {
	s := newScene(t)
	s.sendToKey("1", "2", "61")
	s.commitsLeft.Store(1)
	s.withoutCommits(s.closer(), `SELECT note FROM notes`, "3")
	stop := s.start(s.closer())
	s.wantOutcome("3", "3", "")
	must(t, stop())
	restore := s.backUp()
	s.sendToKey("63", "64", "121")
	stop = s.start(s.closer())
	s.wantOutcome("188 3", "188 3", "")
	must(t, stop())

	restore()
	s.mustRun("repair", "notes", "--yes")
	s.sendToKey("181")
	s.start(s.closer())
	s.wantOutcome("121 188 3", "121 188 3", "")
}

func TestStateFollowsAPromotedStandbyThatWasBehindPgBouncer(t *testing.T) {
	t.Parallel()
	db, primary := newPrivateStore(t, "fsync=off")
	s := sceneOn(db)
	standby, link := s.standby(primary)
	heir := openStore(t, standby.URL("postgres"), "pgx", standby.URL("postgres"))
	pooler, err := primary.PgBouncer(t.Context(), harness.FreeAddr(t), "default_pool_size=3")
	must(t, err)
	t.Cleanup(func() { must(t, pooler.Destroy(t.Context())) })
	s.env["DATABASE_URL"] = pooler.URL("postgres")
	module := s.counter(listener.OnEvery((*counter).add))
	var all []string
	send := func(n int) {
		for range n {
			all = append(all, fmt.Sprint(len(all)+1, "x"))
		}
		s.sendToKey(strings.Fields(strings.Repeat("x ", n))...)
	}
	stop := s.start(module)
	send(30)
	heir.await(`SELECT count(*) >= 20 FROM notes`, "true")
	defer link.Stall()()
	send(30)
	s.wantOutcome(sorted(all), sorted(all), "")
	must(t, errors.Join(stop(), primary.Stop(t.Context(), true)))
	heir.exec(`SELECT pg_promote()`)

	next, err := standby.PgBouncer(t.Context(), harness.FreeAddr(t), "default_pool_size=3")
	must(t, err)
	t.Cleanup(func() { must(t, next.Destroy(t.Context())) })
	s.store, s.env["DATABASE_URL"] = heir, next.URL("postgres")
	wantIn(t, s.failure(module), "`headwater repair notes`")
	s.mustRun("repair", "notes", "--yes")
	send(5)
	s.start(module)
	s.wantOutcome(sorted(all), sorted(all), "")
}
