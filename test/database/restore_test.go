package database_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/internal/testkit/pgserver"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

// backUp copies the tables. The app need not stop for restore.
func (s *scene) backUp() (restore func()) {
	s.t.Helper()
	all := func(statements string) {
		tx, err := s.db.BeginTx(s.t.Context(), nil)
		must(s.t, err)
		for _, table := range []string{"notes", "headwater_partitions", "headwater_inbox"} {
			_, err := tx.ExecContext(s.t.Context(), strings.ReplaceAll(statements, "$table", table))
			must(s.t, err)
		}
		must(s.t, tx.Commit())
	}
	all(`CREATE TABLE old_$table AS SELECT * FROM $table`)
	return func() {
		all(fmt.Sprintf(`DELETE FROM $table; INSERT INTO $table %s SELECT * FROM old_$table`, map[bool]string{true: "OVERRIDING SYSTEM VALUE"}[onPostgres]))
	}
}

// loseRows has a and b in the backup, and c, bad and d after it. The app is left running.
func (s *scene) loseRows(module fx.Option) (stop func() error, restore func()) {
	s.t.Helper()
	s.send("a", "b")
	stop = s.start(module)
	s.wantOutcome("a b", "a b", "")
	must(s.t, stop())
	restore = s.backUp()
	s.send("c", "bad", "d")
	stop = s.start(module)
	s.k.ReadAtLeast("in-dlt", 1)
	s.wantOutcome("a b c d", "a b c d", "bad")
	return stop, restore
}

func TestRestoredBackupGetsItsMissingRowsAndNothingIsSentAgain(t *testing.T) {
	for _, when := range []string{"stopped", "idle", "busy"} {
		t.Run(when, func(t *testing.T) {
			s := newScene(t)
			module := s.listener(attempts(1), listener.OnEvery((*notary).note))
			stop, restore := s.loseRows(module)
			if when == "stopped" {
				must(t, stop())
			}
			if restore(); when == "stopped" {
				s.start(module)
			} else if when == "idle" {
				s.await(`SELECT count(*) FROM notes`, "4")
			}
			s.send("e")
			s.wantOutcome("a b c d e", "a b c d e", "bad")
			want(t, "the order of the writes", strings.HasSuffix(s.text(`SELECT note FROM notes ORDER BY `+map[bool]string{true: "xmin::text::int", false: "rowid"}[onPostgres]), "c d e"), true)
		})
	}
}

func TestMissingRowsThatCannotBeWrittenAgainStopTheService(t *testing.T) {
	for reason, options := range map[string][]listener.Option{
		"no longer has":        nil,
		"state has moved past": {state.Keep[int]("n")},
		"retry topics":         {listener.RetryTopics(time.Millisecond)},
	} {
		t.Run(reason, func(t *testing.T) {
			s := newScene(t)
			module := s.listener(append(options, attempts(1), listener.OnEvery((*notary).note))...)
			stop, restore := s.loseRows(module)
			must(t, stop())
			if restore(); options == nil {
				var before kadm.Offsets
				before.AddOffset(s.k.Name("in"), 0, 3, -1)
				_, err := s.k.Admin.DeleteRecords(t.Context(), before)
				must(t, err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			err := errors.Join(app.RunContext(ctx, module, drivers, app.Env(maps.Clone(s.env))), ctx.Err())
			wantIn(t, fmt.Sprint(err), reason, "gone back in time", "headwater seek")
			want(t, "rows", sorted(s.column(`SELECT note FROM notes`)), "a b")
		})
	}
}

func (s *scene) standby(of *pgserver.Server) (*pgserver.Server, *harness.Proxy) {
	s.t.Helper()
	through := harness.FreeAddr(s.t)
	link := harness.StartProxy(s.t, through, of.Addr)
	standby, err := of.Standby(s.t.Context(), harness.FreeAddr(s.t), through)
	must(s.t, err)
	s.t.Cleanup(func() { must(s.t, standby.Destroy(s.t.Context())) })
	return standby, link
}

func TestPromotedStandbyThatWasBehindGetsItsMissingRows(t *testing.T) {
	t.Parallel()
	db, primary := newPrivateStore(t, "fsync=off")
	s, notes := sceneOn(db), numbered(220)
	standby, link := s.standby(primary)
	heir := openStore(t, standby.URL("postgres"), "pgx", standby.URL("postgres"))
	s.env["DATABASE_URL"] = strings.Replace(s.url, primary.Addr, primary.Addr+","+standby.Addr, 1) + "&target_session_attrs=read-write"
	s.start(s.listener(attempts(1), listener.OnEvery((*notary).note)))
	s.send(notes[:110]...)
	heir.await(`SELECT count(*) FROM notes`, "110")

	defer link.Stall()()
	s.send(notes[110:210]...)
	s.wantOutcome(sorted(notes[:210]), sorted(notes[:210]), "")
	must(t, primary.Stop(t.Context(), true))
	heir.exec(`SELECT pg_promote()`)
	s.store = heir
	s.send(notes[210:]...)
	s.wantOutcome(sorted(notes), sorted(notes), "")
}

func TestStateAndRowsAreBuiltAgainAfterARestore(t *testing.T) {
	s := newScene(t)
	module := s.counter(listener.OnEvery((*counter).add))
	s.sendToKey("a")
	stop := s.start(module)
	s.wantOutcome("1a", "1a", "")
	must(t, stop())
	restore := s.backUp()
	s.sendToKey("b")
	stop = s.start(module)
	s.wantOutcome("1a 2b", "1a 2b", "")
	must(t, stop())
	restore()

	s.exec(`DELETE FROM notes`)
	seek := exec.CommandContext(t.Context(), harness.Build(t, "./cmd/headwater"), "seek", "notes", "--to", "earliest", "--reset-state", "--no-emit")
	for name, value := range s.k.Env() {
		seek.Env = append(seek.Env, name+"="+value)
	}
	if out, err := seek.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	s.sendToKey("c")
	s.start(module)
	s.wantOutcome("1a 2b 3c", "1a 2b 3c", "")
}
