//go:build synctests

package simulation

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/goccy/go-json"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/headwater/headwater/database"
	"github.com/headwater/headwater/database/sqlite"
	"github.com/headwater/headwater/internal/sqldb"
)

// openDatabase gives all replicas one pool, because SQLite waits for another's lock in real time.
// So one that has crashed goes on writing, as a frozen one does when it wakes.
func (h *history) openDatabase() (closeIt func()) {
	if !h.mode.has(rows) {
		return func() {}
	}
	var err error
	h.database, err = sqldb.New(sqldb.Config{
		Driver: sqlite.Driver, URL: "sqlite:" + filepath.Join(h.t.TempDir(), "db"), MaxConnections: 3, CreateTables: true,
		Tables: []string{`CREATE TABLE emits (topic text, key text, seq integer, count integer)`},
		Log:    h.logger(&replica{name: "database"}), Registry: prometheus.NewRegistry(),
	})
	h.must(err)
	h.must(h.database.Start(h.t.Context()))
	return func() { h.must(h.database.Close(context.Background())) }
}

// insert writes the row that goes with an emit.
func (s *service) insert(ctx context.Context, topic, key string, seq, count int) (err error) {
	if s.with.History.mode.has(rows) {
		_, err = database.Tx(ctx).ExecContext(ctx, `INSERT INTO emits VALUES ($1, $2, $3, $4)`, topic, key, seq, count)
	}
	return err
}

// checkRows requires a row for each emit, and no other.
func (h *history) checkRows() {
	if !h.mode.has(rows) {
		return
	}
	var got, want []string
	for _, r := range h.read("out") {
		var emitted result
		h.must(json.Unmarshal(r.Value, &emitted))
		want = append(want, fmt.Sprintf("out %s %d %d", r.Key, emitted.Seq, emitted.Count))
	}
	for _, r := range h.read("echoes") {
		want = append(want, fmt.Sprintf("echoes %s %s 0", r.Key, r.Value))
	}
	found, err := h.database.Pool.Query(`SELECT topic || ' ' || key || ' ' || seq || ' ' || count AS line FROM emits ORDER BY line`)
	h.must(err)
	defer func() { _ = found.Close() }()
	for found.Next() {
		got = append(got, "")
		h.must(found.Scan(&got[len(got)-1]))
	}
	h.must(found.Err())
	if slices.Sort(want); !slices.Equal(got, want) {
		h.fail("the database has %q, want %q", got, want)
	}
}
