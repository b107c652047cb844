package database_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/headwater/headwater/database"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

// share sends the notes to a listener with one connection, whose first call lasts until all others are on their way to it.
func (s *scene) share(option listener.Option, notes []string, handle func(n *notary, ctx context.Context, tx *sql.Tx, text string) error) {
	s.t.Helper()
	s.env["DATABASE_MAX_CONNECTIONS"] = "2"
	var routed atomic.Int64
	s.send(notes...)
	s.start(s.listener(attempts(1), option, listener.Workers(len(notes)),
		listener.Filter(func(listener.Record) bool { return routed.Add(1) > 0 }),
		listener.OnEvery(func(n *notary, ctx context.Context, text string) error {
			harness.Eventually(s.t, "all records", func() bool { return routed.Load() >= int64(len(notes)) })
			return handle(n, ctx, database.Tx(ctx), text)
		})))
}

func TestWaitingRecordsShareATransactionButNoSettings(t *testing.T) {
	needPostgres(t)
	s, notes := newScene(t), numbered(100)
	s.exec(`CREATE TABLE seen (tx text, tenant text, role text)`)
	// Roles are the server's, and the database's name is unique there.
	s.exec(`CREATE ROLE ` + s.text(`SELECT current_database()`) + ` SUPERUSER`)
	s.share(database.SharedTransactions(), notes, func(n *notary, ctx context.Context, tx *sql.Tx, text string) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO seen VALUES (txid_current(), coalesce(current_setting($1, true), ''), current_user)`, "app.tenant")
		err = errors.Join(err, n.note(ctx, text))
		_, set := tx.ExecContext(ctx, `SELECT set_config('app.tenant', $1, true), set_config('role', current_database(), true)`, text)
		return errors.Join(err, set)
	})
	s.wantOutcome(sorted(notes), sorted(notes), "")
	want(t, "calls", s.calls.Load(), 100)
	want(t, "what the calls began with", s.text(`SELECT DISTINCT tenant || role FROM seen`), "postgres")
	want(t, "some have shared, and never more than 32", s.text(`SELECT max(n) BETWEEN 2 AND 32 FROM (SELECT count(*) n FROM seen GROUP BY tx) txs`), "true")
}

func TestNoFailureReachesAnotherRecordOnTheSameConnection(t *testing.T) {
	t.Parallel()
	needPostgres(t)
	t.Run("in a shared transaction", func(t *testing.T) { failAmongOthers(t, database.SharedTransactions()) })
	t.Run("in the next transaction", func(t *testing.T) { failAmongOthers(t, database.Transactional()) })
}

func failAmongOthers(t *testing.T, option listener.Option) {
	s, good := newScene(t), numbered(80)
	s.exec(`CREATE TABLE known (note text PRIMARY KEY); CREATE TABLE uses (note text REFERENCES known DEFERRABLE INITIALLY DEFERRED)`)
	statements := map[string]string{"syntax": `SELEKT $1`, "deferred": `INSERT INTO uses VALUES ($1)`, "overflow": `SELECT CAST($1 AS int2)`, "rollback": `ROLLBACK`}
	bad, notes := strings.Fields("bad commit deferred error ignored overflow rollback syntax"), slices.Clone(good)
	for i, note := range bad {
		notes = slices.Insert(notes, 10*i+5, note)
	}
	s.share(option, notes, func(n *notary, ctx context.Context, tx *sql.Tx, text string) (err error) {
		if statement := statements[text]; statement != "" {
			_, err = tx.ExecContext(ctx, statement, slices.Repeat([]any{text}, strings.Count(statement, "$1"))...)
			return err
		}
		switch err = n.note(ctx, text); text {
		case "commit":
			_ = tx.Commit()
		case "error":
			return fmt.Errorf("no %s", text)
		case "ignored":
			_ = n.note(ctx, "bad")
		}
		return err
	})
	s.wantOutcome(sorted(good), sorted(good), sorted(bad))
}

func TestRecordsThatPassAConnectionOnHaveATransactionEach(t *testing.T) {
	needPostgres(t)
	s, notes := newScene(t), numbered(100)
	s.exec(`CREATE TABLE seen (tx text, tenant text)`)
	var committed atomic.Int64
	s.share(database.Transactional(), notes, func(n *notary, ctx context.Context, tx *sql.Tx, text string) (err error) {
		// No commit waits for a handler that is slow to begin.
		switch before := committed.Add(1) - 1; before % 10 {
		case 5:
			s.await(`SELECT count(*) FROM notes`, fmt.Sprint(before))
		case 7:
			err = tx.QueryRowContext(ctx, `SELECT $1::text`, text).Scan(&text)
		}
		_, failed := tx.ExecContext(ctx, `INSERT INTO seen VALUES (txid_current(), coalesce(current_setting($1, true), ''))`, "app.tenant")
		_, set := tx.ExecContext(ctx, `SELECT set_config('app.tenant', $1, true)`, text)
		return errors.Join(err, failed, set, n.note(ctx, text))
	})
	s.wantOutcome(sorted(notes), sorted(notes), "")
	want(t, "calls", s.calls.Load(), 100)
	want(t, "transactions, and the tenants that they began with", s.text(`SELECT count(DISTINCT tx) || max(tenant) FROM seen`), "100")
}

func TestHandlerMayEndUnderARoleAndASearchPathThatLackTheInbox(t *testing.T) {
	needPostgres(t)
	s, notes := newScene(t), numbered(20)
	role := s.text(`SELECT current_database()`)
	s.exec(`CREATE ROLE ` + role + `; CREATE TABLE seen (who text); GRANT INSERT ON notes, seen TO ` + role + `;
		CREATE FUNCTION see() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO public.seen VALUES (current_user || current_setting(''search_path'')); RETURN NULL; END';
		CREATE CONSTRAINT TRIGGER see AFTER INSERT ON notes DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION see()`)
	s.share(database.Transactional(), notes, func(n *notary, ctx context.Context, tx *sql.Tx, text string) error {
		err := n.note(ctx, text)
		_, set := tx.ExecContext(ctx, `SET LOCAL ROLE `+role+`; SET LOCAL search_path = tenant`)
		return errors.Join(err, set)
	})
	s.wantOutcome(sorted(notes), sorted(notes), "")
	want(t, "what a deferred trigger ran under", s.text(`SELECT DISTINCT who FROM seen`), role+"tenant")
}
