package deploy

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/headwater/headwater/internal/testkit/harness"
)

// prometheus is a running Prometheus server.
type prometheus struct{ promv1.API }

// startPrometheus scrapes the replicas under the labels that a ServiceMonitor
// gives the release kongo in the namespace shop.
func startPrometheus(t *testing.T, rules string, replicas ...*harness.Replica) prometheus {
	t.Helper()
	dir, addr := t.TempDir(), harness.FreeAddr(t)
	config := fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs:
  - job_name: kongo
    static_configs:
`, writeFile(t, filepath.Join(dir, "rules.yaml"), rules))
	for _, replica := range replicas {
		config += fmt.Sprintf("      - {targets: [%q], labels: {namespace: shop}}\n", replica.Addr)
	}
	harness.Start(t, "prometheus", nil, "--web.listen-address="+addr, "--storage.tsdb.path="+filepath.Join(dir, "data"),
		"--config.file="+writeFile(t, filepath.Join(dir, "prometheus.yaml"), config))

	client, err := api.NewClient(api.Config{Address: "http://" + addr})
	must(t, err)
	p := prometheus{promv1.NewAPI(client)}
	harness.Eventually(t, "Prometheus to scrape every replica", func() bool {
		up, _ := p.vector(t.Context(), "up == 1")
		return len(up) == len(replicas)
	})
	return p
}

func (p prometheus) vector(ctx context.Context, query string) (model.Vector, error) {
	value, _, _, err := p.Query(ctx, query, time.Time{})
	vector, _ := value.(model.Vector)
	return vector, err
}

// await returns the query's first result that is not empty.
func (p prometheus) await(t *testing.T, query string) (vector model.Vector) {
	t.Helper()
	harness.Eventually(t, "a result of "+query, func() bool {
		var err error
		if vector, err = p.vector(t.Context(), query); err != nil {
			t.Fatalf("%s: %v", query, err)
		}
		return len(vector) > 0
	})
	return vector
}
