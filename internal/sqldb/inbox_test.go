package sqldb_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/commit/inbox"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/sqldb"
	"github.com/headwater/headwater/internal/sqldb/sqlite"
)

func TestARecordHasOneOutcomeWhoeverDecidesItUntilItIsRewound(t *testing.T) {
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	ctx := t.Context()
	db, err := sqldb.New(sqldb.Config{
		Driver: sqlite.Driver, URL: "sqlite:" + filepath.Join(t.TempDir(), "db"), MaxConnections: 2, CreateTables: true, Log: zap.NewNop(), Registry: prometheus.NewRegistry(),
	})
	must(err)
	must(db.Start(ctx))
	defer func() { must(db.Close(context.Background())) }()
	open := func(topicID string) (inbox.Partition, inbox.State) {
		rows, state, err := db.Open(ctx, inbox.Name{Group: "g", TopicID: topicID, TopicPartition: record.TopicPartition{Topic: "in"}})
		must(err)
		return rows, state
	}
	decides := func(rows inbox.Partition, offset int64, effects string) bool {
		tx, err := rows.Begin(ctx, 0)
		must(err)
		return tx.Commit([]int64{offset}, []byte(effects)) == nil
	}
	former, _ := open("1")
	must(former.Own(ctx, 5, 0))
	if !decides(former, 7, "first") || decides(former, 4, "below the floor") {
		t.Fatal("only the record above the floor can have a row")
	}
	heir, state := open("1")
	found, err := heir.Find(ctx, 0, 9)
	if must(err); decides(heir, 7, "second") || string(found[7]) != "first" || state.End != 8 {
		t.Fatalf("the heir has %v up to %d, or has decided the record again", found, state.End)
	}
	if recreated, _ := open("2"); !decides(recreated, 7, "another record") {
		t.Error("a new topic of the same name shares its rows")
	}
	must(heir.Rewind(ctx, 6))
	if _, err := former.Checkpoint(ctx, 8, true); decides(former, 8, "late") || !errors.Is(err, inbox.ErrStale) || !decides(heir, 7, "again") {
		t.Errorf("a rewind must shut out only the former owner, whose checkpoint gave %v", err)
	}
}
