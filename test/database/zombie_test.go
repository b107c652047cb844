package database_test

import (
	"context"
	"database/sql"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/headwater/headwater/database/postgres"
	"github.com/headwater/headwater/database/sqlite"
	"github.com/headwater/headwater/internal/commit/inbox"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/sqldb"
)

// owner is a replica's hold on the one partition.
type owner struct {
	inbox.Partition
	t  *testing.T
	db *sqldb.DB
}

func (s *store) newOwner() owner {
	s.t.Helper()
	db, err := sqldb.New(sqldb.Config{
		Driver: map[bool]*sqldb.Driver{true: postgres.Driver, false: sqlite.Driver}[onPostgres], URL: s.url, MaxConnections: 3, CreateTables: true,
		Tables: []string{`CREATE TABLE IF NOT EXISTS notes (note text)`}, Log: zap.NewNop(), Registry: prometheus.NewRegistry(),
	})
	must(s.t, err)
	must(s.t, db.Start(s.t.Context()))
	s.t.Cleanup(func() { _ = db.Close(context.Background()) })
	rows, _, err := db.Open(s.t.Context(), inbox.Name{Group: "notes"})
	must(s.t, err)
	return owner{rows, s.t, db}
}

// begin also returns the handler's side of the transaction.
func (o owner) begin(ctx context.Context, level sql.IsolationLevel) (inbox.Transaction, *sql.Tx) {
	o.t.Helper()
	tx, err := o.Begin(ctx, int(level))
	must(o.t, err)
	return tx, sqldb.From(tx.Within(ctx)).Tx
}

// write begins to handle offset 7.
func (o owner) write(note string, level sql.IsolationLevel) (commit func() *failure.Error) {
	o.t.Helper()
	tx, handlers := o.begin(o.t.Context(), level)
	_, err := handlers.Exec(`INSERT INTO notes VALUES ($1)`, note)
	must(o.t, err)
	return func() *failure.Error { return tx.Commit([]int64{7}, nil) }
}

func TestFormerOwnerCannotCommitWhatItsHeirHasHandled(t *testing.T) {
	t.Parallel()
	for what, then := range map[string]func(owner) error{
		"the row is there": func(owner) error { return nil },
		"the row is pruned": func(heir owner) error {
			heir.Committed(8)
			return heir.db.Close(context.Background())
		},
		"the group is moved back": func(heir owner) error { return heir.Rewind(context.Background(), 0) },
	} {
		for _, level := range []sql.IsolationLevel{sql.LevelDefault, sql.LevelRepeatableRead, sql.LevelSerializable} {
			t.Run(what+", "+level.String(), func(t *testing.T) {
				s := newStore(t)
				zombie, heir := s.newOwner(), s.newOwner()
				// On SQLite an open transaction would keep the heir out.
				commit := func() *failure.Error { return zombie.write("zombie", level)() }
				if onPostgres {
					commit = zombie.write("zombie", level)
				}
				if failed := heir.write("heir", level)(); failed != nil {
					t.Fatal(failed)
				}
				must(t, then(heir))
				want(t, "a row is left", s.text(`SELECT count(*) FROM headwater_inbox`) == "1", what == "the row is there")
				if failed := commit(); failed == nil || failed.Kind != failure.Unavailable || zombie.db.BlamesData(failed) {
					t.Errorf("the former owner's commit gave %#v", failed)
				}
				want(t, "rows", s.text(`SELECT note FROM notes`), "heir")
			})
		}
	}
}
