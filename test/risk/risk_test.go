package risk

import (
	"database/sql"
	"encoding/json"
	"flag"
	"net/http"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	_ "modernc.org/sqlite"

	"github.com/headwater/headwater/handlers/risk"
	"github.com/headwater/headwater/handlers/risk/reference"
	"github.com/headwater/headwater/internal/testkit/harness"
)

var (
	payments = flag.Int("payments", 600, "how many the backlog has")
	seed     = flag.Uint64("seed", 1, "what the input is made up from")
)

func TestMain(m *testing.M) { harness.Main(m) }

// shop is the world around the service.
type shop struct {
	*harness.Kafka
	t        *testing.T
	input    *reference.Input
	placer   *kgo.Client
	database string
	// sent is the time before which all payments have been written.
	sent time.Time
}

// The contract's names are spelled out, so that renaming one in the service fails here.
func newShop(t *testing.T) *shop {
	s := &shop{Kafka: harness.NewKafka(t), t: t, database: filepath.Join(t.TempDir(), "risk.db"), sent: time.Now().Add(-48 * time.Hour),
		input: reference.New(reference.Shape{Seed: *seed, Cards: 20, Merchants: 15, PaymentPartitions: 5, CardPartitions: 2})}
	s.CreateTopic("risk.payments", 5)
	s.CreateTopic("shop.public.cards", 2, "cleanup.policy=compact", "min.compaction.lag.ms=604800000")
	s.placer = s.NewClient(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	return s
}

func (s *shop) start() *harness.Replica {
	return s.StartReplica(harness.Build(s.t, "./cmd/risk"), map[string]string{
		"DATABASE_URL": "sqlite:" + s.database, "PEER_TOKEN": "a-token-for-all-replicas", "KAFKA_PARTITIONS": "3", "KAFKA_SESSION_TIMEOUT": "3s", "KAFKA_TRANSACTION_TIMEOUT": "4s",
		// So little that a backlog's records wait in files.
		"MAX_IN_FLIGHT_BYTES": "65536",
	}, "run")
}

func (s *shop) pay(until time.Time, n int) {
	var records []*kgo.Record
	for _, r := range s.input.Add(s.sent, until, n) {
		topic := map[string]string{risk.PaymentsTopic: "risk.payments", risk.CardsTopic: "shop.public.cards"}[r.Topic]
		records = append(records, &kgo.Record{Topic: s.Name(topic), Partition: r.Partition, Timestamp: r.Time, Key: r.Key, Value: r.Value})
	}
	if err := s.placer.ProduceSync(s.t.Context(), records...).FirstErr(); err != nil {
		s.t.Fatal(err)
	}
	s.sent = until
}

// payLive is early, so that a machine which stalls does not make its payments late.
func (s *shop) payLive() {
	if from := time.Now().Add(3 * time.Second); from.After(s.sent) {
		s.sent = from
	}
	s.pay(s.sent.Add(500*time.Millisecond), 60)
}

func (s *shop) awaitDecisions() {
	s.ReadAtLeast("risk.decisions", len(s.input.Expect(s.sent).Decisions))
}

func TestResultsAreTheModelsOnASkewedBacklogAndLiveThroughScalingAndKills(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.pay(time.Now(), *payments)
	first, second := s.start().WaitReady(), s.start()
	s.ReadAtLeast("risk.decisions", *payments/10)
	first.Kill()
	third := s.start()
	s.awaitDecisions()
	s.payLive()
	fourth := s.start().WaitReady()
	second.Stop()
	s.payLive()
	third.Kill()
	fifth := s.start()
	s.payLive()
	s.awaitDecisions()

	must := s.input.Expect(s.sent.Add(-time.Second))
	takings, visits := s.ReadAtLeast("risk.takings", len(must.Takings)), s.ReadAtLeast("risk.visits", len(must.Visits))
	may := s.input.Expect(time.Now())
	requireExact(t, must.Decisions, may.Decisions, decode[risk.Decision](t, s.Read("risk.decisions")))
	requireExact(t, must.Takings, may.Takings, decode[risk.Takings](t, takings))
	requireExact(t, must.Visits, may.Visits, decode[risk.Visit](t, visits))
	for i := range must.Decisions {
		must.Decisions[i].Recent = 0
	}
	requireExact(t, must.Decisions, must.Decisions, s.rows())
	for _, topic := range []string{"risk.payments", "risk-cards-repartition", "risk-merchants-repartition"} {
		requireExact(t, nil, nil, s.Read(topic+"-dlt"))
	}
	s.WaitBalanced("risk-merchants", "risk-merchants-repartition", 2)
	for _, r := range []*harness.Replica{fourth, fifth} {
		harness.Eventually(t, "the top merchants to be the model's", func() bool {
			var top []risk.Total
			status, body := r.Get("/merchants/top")
			return status == http.StatusOK && json.Unmarshal([]byte(body), &top) == nil && slices.Equal(top, must.Top)
		})
	}
	// An answer that lacked the other's partitions would be wrong without saying so.
	fifth.Kill()
	var top []risk.Total
	if status, body := fourth.Get("/merchants/top"); status != http.StatusServiceUnavailable && (json.Unmarshal([]byte(body), &top) != nil || !slices.Equal(top, must.Top)) {
		t.Errorf("without the other replica it answers %d %s", status, body)
	}
}

func (s *shop) rows() (all []risk.Decision) {
	db, err := sql.Open("sqlite", s.database+"?_pragma=busy_timeout(10000)")
	if err != nil {
		s.t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	rows, err := db.Query(`SELECT payment, decision FROM decisions`)
	for err == nil && rows.Next() {
		all = append(all, risk.Decision{})
		err = rows.Scan(&all[len(all)-1].Payment, &all[len(all)-1].Decision)
	}
	if err != nil || rows.Err() != nil {
		s.t.Fatal(err)
	}
	return all
}

func decode[T any](t *testing.T, records []*kgo.Record) []T {
	values := make([]T, len(records))
	for i, r := range records {
		if err := json.Unmarshal(r.Value, &values[i]); err != nil {
			t.Fatalf("%s: %v", r.Value, err)
		}
	}
	return values
}

func requireExact[T comparable](t *testing.T, must, may, found []T) {
	t.Helper()
	if d := reference.Compare(must, may, found); len(d.Missing)+len(d.Wrong) > 0 {
		t.Errorf("of %d results, %d are missing and %d wrong, such as %+v", len(must), len(d.Missing), len(d.Wrong), slices.Concat(d.Wrong, d.Missing)[0])
	}
}

func TestTheDemoIsExact(t *testing.T) {
	if harness.Apache() {
		t.Skip("the demo brings its own broker")
	}
	t.Parallel()
	// The caller's own settings must not reach the replicas.
	demo := harness.Start(t, harness.Build(t, "./cmd/risk"), map[string]string{"DATABASE_URL": "nonsense"}, "demo", "--payments=200")
	for _, stage := range []string{"live payments begin", "the last payment is made", "Exact:"} {
		demo.WaitOutput(stage)
	}
	if demo.Wait() != 0 {
		t.Error("its exit code is not 0")
	}
}
