package harness

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Replica is a Headwater service running as a process.
type Replica struct {
	*Process
	// Addr is its HTTP_ADDR.
	Addr string
	// Env has all its variables.
	Env map[string]string
}

// StartReplica runs a service against this cluster, with a free HTTP_ADDR.
// The variables in env come last. It does not wait: see WaitReady.
func (k *Kafka) StartReplica(program string, env map[string]string, args ...string) *Replica {
	k.t.Helper()
	all := k.Env()
	all["HTTP_ADDR"] = FreeAddr(k.t)
	maps.Copy(all, env)
	return &Replica{Process: Start(k.t, program, all, args...), Addr: all["HTTP_ADDR"], Env: all}
}

// Get requests a path such as /readyz. The status is 0 if nothing answers.
func (r *Replica) Get(path string) (status int, body string) {
	client := http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	resp, err := client.Get("http://" + r.Addr + path)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = resp.Body.Close() }()
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		return 0, err.Error()
	}
	return resp.StatusCode, string(text)
}

// WaitReady waits until /readyz answers 200, and returns the replica.
func (r *Replica) WaitReady() *Replica {
	r.t.Helper()
	r.whileRunning("turn ready", func() bool {
		status, _ := r.Get("/readyz")
		return status == http.StatusOK
	})
	return r
}

// Metric sums the samples of that name that have all the KEY=VALUE labels. It
// is 0 if there are none. A histogram is named with its _count or _sum.
func (r *Replica) Metric(name string, labels ...string) float64 {
	r.t.Helper()
	var sum float64
	for _, sample := range r.scrape() {
		if string(sample.Metric[model.MetricNameLabel]) == name && hasLabels(sample.Metric, labels) {
			sum += float64(sample.Value)
		}
	}
	return sum
}

func (r *Replica) scrape() model.Vector {
	r.t.Helper()
	var body string
	r.whileRunning("serve /metrics", func() bool {
		var status int
		status, body = r.Get("/metrics")
		return status == http.StatusOK
	})
	decoder := expfmt.SampleDecoder{
		Dec:  expfmt.NewDecoder(strings.NewReader(body), expfmt.NewFormat(expfmt.TypeTextPlain)),
		Opts: &expfmt.DecodeOptions{},
	}
	var all model.Vector
	for {
		var samples model.Vector
		err := decoder.Decode(&samples)
		if errors.Is(err, io.EOF) {
			return all
		}
		must(r.t, "parse /metrics", err)
		all = append(all, samples...)
	}
}

func hasLabels(metric model.Metric, labels []string) bool {
	for _, label := range labels {
		name, value, _ := strings.Cut(label, "=")
		if string(metric[model.LabelName(name)]) != value {
			return false
		}
	}
	return true
}
