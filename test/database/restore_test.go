package database_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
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

// failure runs the module until it stops by itself, and returns why.
func (s *scene) failure(module fx.Option) string {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	return fmt.Sprint(errors.Join(app.RunContext(ctx, module, drivers, app.Env(maps.Clone(s.env))), ctx.Err()))
}

// headwater runs the command line with the service's settings.
func (s *scene) headwater(args ...string) (output string, _ error) {
	s.t.Helper()
	command := exec.CommandContext(s.t.Context(), harness.Build(s.t, "./cmd/headwater"), args...)
	for name, value := range s.env {
		command.Env = append(command.Env, name+"="+value)
	}
	out, err := command.CombinedOutput()
	return string(out), err
}

func (s *scene) mustRun(args ...string) string {
	s.t.Helper()
	out, err := s.headwater(args...)
	if err != nil {
		s.t.Fatalf("%v\n%s", err, out)
	}
	return out
}

func TestMissingRowsThatKafkaHasDeletedStopTheServiceUntilItIsToDoWithout(t *testing.T) {
	for cure, options := range map[string][]listener.Option{
		"seek notes --to committed":              nil,
		"seek notes --to committed --keep-state": {state.Keep[int]("n")},
	} {
		t.Run(cure, func(t *testing.T) {
			s := newScene(t)
			module := s.listener(append(options, attempts(1), listener.OnEvery((*notary).note))...)
			stop, restore := s.loseRows(module)
			must(t, stop())
			restore()
			var before kadm.Offsets
			before.AddOffset(s.k.Name("in"), 0, 3, -1)
			_, err := s.k.Admin.DeleteRecords(t.Context(), before)
			must(t, err)
			wantIn(t, s.failure(module), "no longer has", "gone back in time", "`headwater "+cure+"`")
			refusal, _ := s.headwater("repair", "notes", "--yes")
			wantIn(t, refusal, "Kafka has that only from 3")

			s.mustRun(strings.Fields(cure)...)
			s.send("e")
			s.start(module)
			s.wantOutcome("a b e", "a b c d e", "bad")
		})
	}
}

func TestRecordThatWentThroughARetryTopicIsWrittenOnceAfterARestore(t *testing.T) {
	s := newScene(t)
	var failing atomic.Bool
	var tries sync.Map
	module := s.listener(attempts(1), listener.RetryTopics(time.Millisecond, 2*time.Millisecond), listener.OnEvery(func(n *notary, ctx context.Context, text string) error {
		// At first a note fails as often as its digit says. In the repair, only 0 does, and once.
		count, _ := tries.LoadOrStore(text, new(atomic.Int64))
		if try := count.(*atomic.Int64).Add(1); failing.Load() && try <= int64(text[0]-'0') || text == "0" && try == 2 {
			return errors.New("not yet")
		}
		return n.note(ctx, text)
	}))
	stop := s.start(module)
	for group, topic := range map[string]string{"notes": "in", "notes-retry-1": "in-retry-1", "notes-retry-2": "in-retry-2"} {
		harness.Eventually(t, "a commit of "+group, func() bool { return len(s.k.Commits(group, topic)) > 0 })
	}
	must(t, stop())
	restore := s.backUp()
	failing.Store(true)
	s.send("0", "1", "2", "3")
	stop = s.start(module)
	s.k.ReadAtLeast("in-dlt", 1)
	s.k.ReadAtLeast("out", 3)
	must(t, stop())

	restore()
	failing.Store(false)
	s.send("4")
	s.start(module)
	s.await(`SELECT count(*) >= 4 FROM notes`, map[bool]string{true: "true", false: "1"}[onPostgres])
	s.wantOutcome("0 1 2 4", "0 1 2 4", "3")
}

func TestPartitionsThatTheDatabaseHasNeverSeenAreWrittenFromWhereTheListenerBegan(t *testing.T) {
	s := newScene(t)
	s.k.CreateTopic("more", 1)
	s.k.Produce("more", harness.Record("old", "old"))
	var start kadm.Offsets
	start.AddOffset(s.k.Name("more"), 0, 1, -1)
	must(t, s.k.Admin.CommitAllOffsets(t.Context(), s.k.Name("notes"), start))
	module := s.listener(listener.Topics("more"), listener.OnEvery((*notary).note))
	s.send("a")
	s.k.Produce("more", harness.Record("b", "b"))
	stop := s.start(module)
	s.k.WaitCaughtUp("notes", "more")
	s.wantOutcome("a b", "a b", "")
	must(t, stop())

	s.exec(`DELETE FROM notes WHERE note = 'b'; DELETE FROM headwater_inbox; DELETE FROM headwater_partitions WHERE topic LIKE '%more'`)
	stop = s.start(module)
	s.await(`SELECT note FROM notes ORDER BY note`, "a b")
	must(t, stop())

	// With no trace of the group, the rows may be there all the same.
	s.exec(`DELETE FROM notes; DELETE FROM headwater_inbox; DELETE FROM headwater_partitions`)
	wantIn(t, s.failure(module), "never seen", "`headwater repair notes`")
	wantIn(t, s.mustRun("repair", "notes", "--yes"), "more/0 again from offset 1 to 2")
	s.start(module)
	s.await(`SELECT note FROM notes ORDER BY note`, "a b")
	s.wantOutcome("a b", "a b", "")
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
	s.mustRun("seek", "notes", "--to", "earliest", "--reset-state", "--no-emit")
	s.sendToKey("c")
	s.start(module)
	s.wantOutcome("1a 2b 3c", "1a 2b 3c", "")
}
