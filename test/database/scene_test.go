package database_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/database"
	"github.com/headwater/headwater/database/postgres"
	"github.com/headwater/headwater/database/sqlite"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

var drivers = database.Module(postgres.Driver, sqlite.Driver)

// scene is an app inside the test, whose group notes reads the topic in, writes the table notes,
// and emits to the topic out.
type scene struct {
	*store
	k     *harness.Kafka
	env   map[string]string
	calls atomic.Int64
	// commitsLeft is how many the broker takes under withoutCommits.
	commitsLeft atomic.Int64
	// metrics are those of the latest start.
	metrics prometheus.Gatherer
}

func newScene(t *testing.T) *scene {
	t.Parallel()
	return sceneOn(newStore(t))
}

func sceneOn(db *store) *scene {
	s := &scene{store: db, k: harness.NewKafka(db.t)}
	s.k.CreateTopic("in", 1)
	s.exec(`CREATE TABLE notes (note text CHECK (note <> 'bad'))`)
	s.env = s.k.Env()
	maps.Copy(s.env, map[string]string{"DATABASE_URL": db.url, "HTTP_ADDR": "off", "LOG_LEVEL": "fatal", "KAFKA_PARTITIONS": "1", "COMMIT_INTERVAL": "10ms"})
	return s
}

// notary is the scene's service.
type notary struct {
	*scene
	out listener.Output[string]
}

func (n *notary) note(ctx context.Context, text string) error {
	n.calls.Add(1)
	if _, err := database.Tx(ctx).ExecContext(ctx, `INSERT INTO notes VALUES ($1)`, text); err != nil {
		return err
	}
	return n.out.Emit(ctx, text, text)
}

func (s *scene) listener(options ...listener.Option) fx.Option {
	return listener.For(func(out listener.Output[string]) *notary { return &notary{s, out} }, append(options,
		listener.Group("notes"), listener.Topics("in"), listener.Emits[string]("out"), database.Transactional())...)
}

func attempts(n int) listener.Option {
	return listener.Retry(listener.Backoff{Attempts: n, First: time.Millisecond})
}

// start returns when the modules have started. The app runs until stop or the test's end.
func (s *scene) start(modules ...fx.Option) (stop func() error) {
	s.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	started, ended := make(chan struct{}), make(chan error, 1)
	modules = append(modules, drivers, app.Env(maps.Clone(s.env)), fx.Populate(&s.metrics), app.Job(func(ctx context.Context) error {
		close(started)
		<-ctx.Done()
		return nil
	}))
	go func() { ended <- app.RunContext(ctx, modules...) }()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	select {
	case <-started:
		s.t.Cleanup(func() { _ = stop() })
	case err := <-ended:
		s.t.Fatalf("the app did not start: %v", err)
	}
	return stop
}

// refusal returns why an app does not start.
func (s *scene) refusal(modules ...fx.Option) string {
	s.t.Helper()
	started := errors.New("the app has started")
	err := app.RunContext(s.t.Context(), append(modules, app.Env(s.env), app.Job(func(context.Context) error { return started }))...)
	if err == nil || errors.Is(err, started) {
		s.t.Fatal(started)
	}
	return err.Error()
}

// send gives each note itself as its key.
func (s *scene) send(notes ...string) {
	s.t.Helper()
	var records []*kgo.Record
	for _, note := range notes {
		records = append(records, harness.Record(note, note))
	}
	s.k.Produce("in", records...)
}

func (s *scene) values(topic string) (values []string) {
	s.t.Helper()
	for _, r := range s.k.Read(topic) {
		values = append(values, string(r.Value))
	}
	return values
}

func sorted(values []string) string { return strings.Join(slices.Sorted(slices.Values(values)), " ") }

// wantOutcome waits until all is handled. It takes the notes in the order of the alphabet.
func (s *scene) wantOutcome(rows, emits, deadLetters string) {
	s.t.Helper()
	s.k.WaitCaughtUp("notes", "in")
	want(s.t, "rows", sorted(s.column(`SELECT note FROM notes`)), rows)
	want(s.t, "emits", sorted(s.values("out")), emits)
	want(s.t, "dead letters", sorted(s.values("in-dlt")), deadLetters)
}

// metric sums the series of a counter or gauge that have a label with that value, or all for "".
func (s *scene) metric(name, label string) (sum float64) {
	s.t.Helper()
	families, err := s.metrics.Gather()
	must(s.t, err)
	for _, family := range families {
		for _, m := range family.Metric {
			matches := label == ""
			for _, pair := range m.Label {
				matches = matches || pair.GetValue() == label
			}
			if family.GetName() == "headwater_"+name && matches {
				sum += m.GetCounter().GetValue() + m.GetGauge().GetValue()
			}
		}
	}
	return sum
}
