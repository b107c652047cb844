package database_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/headwater/headwater/internal/devkit/child"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/internal/testkit/pgserver"
)

var onPostgres = os.Getenv("HEADWATER_TEST_DATABASE") == "postgres"

// shared is the server of all tests that do not stop theirs.
var shared struct {
	sync.Once
	server *pgserver.Server
	err    error
}

func TestMain(m *testing.M) {
	if os.Getenv(roleVariable) != "" {
		runShop()
	}
	if kind := os.Getenv("HEADWATER_TEST_DATABASE"); !onPostgres && kind != "" && kind != "sqlite" {
		panic("HEADWATER_TEST_DATABASE: use sqlite or postgres")
	}
	harness.Main(m)
	if shared.server != nil {
		if err := shared.server.Destroy(context.Background()); err != nil {
			panic(err)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func needPostgres(t *testing.T) {
	t.Helper()
	if !onPostgres {
		t.Skip("needs PostgreSQL: set HEADWATER_TEST_DATABASE=postgres")
	}
}

// store is a test's database, as the test itself sees it.
type store struct {
	t   *testing.T
	url string
	db  *sql.DB
}

func newStore(t *testing.T) *store {
	t.Helper()
	if !onPostgres {
		path := filepath.Join(t.TempDir(), "test.db")
		return openStore(t, "sqlite:"+path, "sqlite", path+"?_pragma=busy_timeout(30000)&_pragma=journal_mode(WAL)")
	}
	shared.Do(func() {
		var addr string
		if addr, shared.err = child.FreeAddr(); shared.err == nil {
			shared.server, shared.err = pgserver.New(context.Background(), addr, "fsync=off", "deadlock_timeout=50ms", "max_connections=300")
		}
	})
	must(t, shared.err)
	name := "t" + strings.ToLower(rand.Text()[:8])
	must(t, shared.server.Exec(t.Context(), "CREATE DATABASE "+name))
	return openStore(t, shared.server.URL(name), "pgx", shared.server.URL(name))
}

// newPrivateStore has a server that the test may stop.
func newPrivateStore(t *testing.T, settings ...string) (*store, *pgserver.Server) {
	t.Helper()
	needPostgres(t)
	server, err := pgserver.New(t.Context(), harness.FreeAddr(t), settings...)
	must(t, err)
	t.Cleanup(func() { must(t, server.Destroy(t.Context())) })
	s := openStore(t, server.URL("postgres"), "pgx", server.URL("postgres"))
	// None is then left over from before a restart.
	s.db.SetMaxIdleConns(0)
	return s, server
}

func openStore(t *testing.T, url, driver, source string) *store {
	t.Helper()
	db, err := sql.Open(driver, source)
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	must(t, db.PingContext(t.Context()))
	return &store{t, url, db}
}

func (s *store) exec(statement string, args ...any) {
	s.t.Helper()
	_, err := s.db.ExecContext(s.t.Context(), statement, args...)
	must(s.t, err)
}

// column returns a query's one column as text.
func (s *store) column(query string) (values []string) {
	s.t.Helper()
	rows, err := s.db.QueryContext(s.t.Context(), query)
	must(s.t, err)
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		values = append(values, "")
		must(s.t, rows.Scan(&values[len(values)-1]))
	}
	must(s.t, rows.Err())
	return values
}

func (s *store) text(query string) string {
	s.t.Helper()
	return strings.Join(s.column(query), " ")
}

func (s *store) await(query, want string) {
	s.t.Helper()
	harness.Eventually(s.t, fmt.Sprintf("%q to give %q", query, want), func() bool { return s.text(query) == want })
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}
