package database_test

import (
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
)

func TestOrdersDemoIsExact(t *testing.T) {
	if onPostgres {
		t.Skip("the demo brings its own database")
	}
	t.Parallel()
	// The caller's own settings must not reach the replicas.
	demo := harness.Start(t, harness.Build(t, "./cmd/orders"), map[string]string{"DATABASE_URL": "nonsense"}, "demo", "--orders=120")
	want(t, "exit code", demo.Wait(), 0)
	wantIn(t, demo.Output(), "SIGKILL to all", "Exact:")
}
