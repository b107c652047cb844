//go:build synctests

package simulation

import (
	"context"
	"encoding/json"
	"flag"
	"net/http"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/fx"

	"github.com/headwater/headwater/database/sqlite"
	"github.com/headwater/headwater/handlers/risk"
	"github.com/headwater/headwater/handlers/risk/reference"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/sqldb"
)

var riskHistories = flag.Int("risk", 2, "how many histories of the risk service to play")

func TestTheRiskServiceIsExactOnASkewedBacklogAndLiveThroughFaults(t *testing.T) {
	if *only != "" {
		t.Skip("it has no features")
	}
	playAll(t, *riskHistories, func(t *testing.T, n int) {
		h := newHistory(t, *firstSeed+uint64(n))
		h.service = declareRisk
		h.onBroker(func() { (&riskHistory{history: h}).play() })
	})
}

func declareRisk() (declared, error) {
	var d declared
	err := fx.New(fx.NopLogger, fx.Supply(&topology.Environment{}, http.NewServeMux()), risk.Module, fx.Populate(&d)).Err()
	return d, err
}

// declared is what a replica runs.
type declared struct {
	fx.In

	Listeners []*plan.Listener `group:"headwater.listeners"`
	Tables    []*plan.Table    `group:"headwater.tables"`
}

type riskHistory struct {
	*history
	input  *reference.Input
	placer *kgo.Client
	// sent is the time before which all payments have been written.
	sent time.Time
}

func (h *riskHistory) play() {
	var err error
	h.input = reference.New(reference.Shape{Seed: h.seed, Cards: 10, Merchants: 4, PaymentPartitions: 4, CardPartitions: 2})
	h.placer, err = kgo.NewClient(append(h.clientOptions(), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	h.must(err)
	defer h.placer.Close()
	_, err = kadm.NewClient(h.client).CreateTopic(h.t.Context(), 4, 1, nil, risk.PaymentsTopic)
	h.must(err)
	_, err = kadm.NewClient(h.client).CreateTopic(h.t.Context(), 2, 1, map[string]*string{"cleanup.policy": new("compact"), plan.CompactionLag: new("604800000")}, risk.CardsTopic)
	h.must(err)
	h.database, err = sqldb.New(sqldb.Config{
		Driver: sqlite.Driver, URL: "sqlite:" + filepath.Join(h.t.TempDir(), "db"), MaxConnections: 3, CreateTables: true,
		Tables: []string{`CREATE TABLE decisions (payment text, decision text)`}, Log: h.logger(&replica{name: "database"}), Registry: prometheus.NewRegistry(),
	})
	h.must(err)
	h.must(h.database.Start(h.t.Context()))
	defer func() { h.must(h.database.Close(context.Background())) }()
	defer h.stopAll()

	h.sent = time.Now().Add(-30 * time.Hour)
	h.pay(150)
	h.join()
	for range 4 + h.random.IntN(3) {
		for range h.random.IntN(4) {
			time.Sleep(time.Millisecond + h.duration(time.Second))
			if h.sent.Before(time.Now().Add(-risk.Lateness)) {
				h.sent = time.Now().Add(-risk.Lateness)
			}
			h.pay(1 + h.random.IntN(8))
		}
		h.fault([]int{crash, h.random.IntN(faultKinds)}[h.random.IntN(2)])
	}
	h.note("the faults end")
	h.checkRisk()
}

// pay makes payments from the last ones up to now. The first of the live ones are as late as they may be.
func (h *riskHistory) pay(n int) {
	var records []*kgo.Record
	for _, r := range h.input.Add(h.sent, time.Now(), n) {
		records = append(records, &kgo.Record{Topic: r.Topic, Partition: r.Partition, Timestamp: r.Time, Key: r.Key, Value: r.Value})
	}
	h.note("%d payments from %v", n, h.sent)
	h.sent = time.Now()
	h.must(h.placer.ProduceSync(h.t.Context(), records...).FirstErr())
}

func (h *riskHistory) checkRisk() {
	must := h.input.Expect(h.sent)
	h.await("the results", func() bool {
		return len(h.read(risk.DecisionsTopic)) >= len(must.Decisions) && len(h.read(risk.TakingsTopic)) >= len(must.Takings) && len(h.read(risk.VisitsTopic)) >= len(must.Visits)
	})
	may := h.input.Expect(time.Now().Add(time.Minute))
	h.stopAll()
	sameAs(h, risk.DecisionsTopic, must.Decisions, may.Decisions)
	sameAs(h, risk.TakingsTopic, must.Takings, may.Takings)
	sameAs(h, risk.VisitsTopic, must.Visits, may.Visits)
	var rows int
	if h.must(h.database.Pool.QueryRow(`SELECT count(*) FROM decisions`).Scan(&rows)); rows != len(must.Decisions) {
		h.fail("the database has %d rows for %d decisions", rows, len(must.Decisions))
	}
}

func sameAs[T comparable](h *riskHistory, topic string, must, may []T) {
	var found []T
	for _, r := range h.read(topic) {
		found = append(found, *new(T))
		h.must(json.Unmarshal(r.Value, &found[len(found)-1]))
	}
	if d := reference.Compare(must, may, found); len(slices.Concat(d.Missing, d.Wrong)) > 0 {
		h.fail("%s lacks %+v, and should not have %+v", topic, d.Missing, d.Wrong)
	}
}
