// Package engine_test holds the engine to its guarantees, with replicas of the
// probe as real processes.
package engine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

func TestMain(m *testing.M) { harness.Main(m) }

type env = map[string]string

// scene is a cluster with the probe's input topic, and what has been sent to it.
type scene struct {
	// commit, if set, is the one whose probe the next replicas run.
	commit string
	// franz has them run on franz-go, whichever client the tests have.
	franz bool
	*harness.Kafka
	t    testing.TB
	mode probe.Mode
	dir  string
	env  env
	// seats are the replicas by the number of their state directory. A new one takes
	// the first whose replica has exited, as a pod of a StatefulSet would.
	seats []*harness.Replica

	mu sync.Mutex
	// sent lists each key's sequence numbers, which are unique across keys.
	sent map[string][]int
	seq  int
}

func newScene(t testing.TB, mode probe.Mode, partitions int, options ...harness.Option) *scene {
	t.Helper()
	return sceneOn(t, harness.NewKafka(t, options...), mode, partitions)
}

func sceneOn(t testing.TB, k *harness.Kafka, mode probe.Mode, partitions int) *scene {
	t.Helper()
	s := &scene{Kafka: k, t: t, mode: mode, dir: t.TempDir(), sent: map[string][]int{}}
	s.env = env{"PROBE_DIR": s.dir, "KAFKA_PARTITIONS": "2", "KAFKA_SESSION_TIMEOUT": "6s", "KAFKA_TRANSACTION_TIMEOUT": "6s"}
	s.CreateTopic(probe.In, partitions)
	return s
}

// eachMode runs the test with and without transactions and state, and in more modes.
func eachMode(t *testing.T, test func(*testing.T, probe.Mode), more ...probe.Mode) {
	t.Parallel()
	for _, mode := range append(more, probe.AtLeastOnce, probe.Stateful) {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			test(t, mode)
		})
	}
}

func (s *scene) launch(extra ...env) *harness.Replica {
	s.t.Helper()
	seat := slices.IndexFunc(s.seats, (*harness.Replica).Exited)
	if seat < 0 {
		seat, s.seats = len(s.seats), append(s.seats, nil)
	}
	all := maps.Clone(s.env)
	all["STATE_DIR"] = s.stateDir(seat)
	for _, e := range extra {
		maps.Copy(all, e)
	}
	s.seats[seat] = s.StartReplica(s.program(), all, string(s.mode))
	return s.seats[seat]
}

func (s *scene) program() string {
	if s.commit != "" {
		return harness.BuildAt(s.t, s.commit, "./test/probe/main")
	} else if s.franz {
		return harness.BuildOnFranz(s.t, "./test/probe/main")
	}
	return harness.Build(s.t, "./test/probe/main")
}

func (s *scene) stateDir(seat int) string { return filepath.Join(s.dir, fmt.Sprint("state", seat)) }

func (s *scene) start(extra ...env) *harness.Replica {
	s.t.Helper()
	return s.launch(extra...).WaitReady()
}

// record returns a record that is expected to be handled.
func (s *scene) record(key string, c probe.Command) *kgo.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seq++
	c.Seq = s.seq
	s.sent[key] = append(s.sent[key], c.Seq)
	return stray(key, c)
}

// stray returns a record that is not expected to succeed.
func stray(key string, c probe.Command) *kgo.Record {
	value, _ := json.Marshal(c)
	return harness.Record(key, string(value))
}

// records returns n plain records, spread over that many keys.
func (s *scene) records(n, keys int) []*kgo.Record {
	records := make([]*kgo.Record, n)
	for i := range records {
		records[i] = s.record(fmt.Sprint("key", i%keys), probe.Command{})
	}
	return records
}

// stuck returns a record that fails until the gate opens, and n more of its key.
func (s *scene) stuck(key, gate string, n int) []*kgo.Record {
	records := []*kgo.Record{s.record(key, probe.Command{FailUntil: gate})}
	for range n {
		records = append(records, s.record(key, probe.Command{}))
	}
	return records
}

func (s *scene) send(records ...*kgo.Record) {
	s.t.Helper()
	s.Produce(probe.In, records...)
}

func (s *scene) total() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seq
}

// load keeps records coming until stop is called. Some take long enough that
// every hand-over finds handlers running and records finished out of order.
func (s *scene) load() (stop func()) {
	return s.loadWhen(20*time.Millisecond, func(context.Context) bool { return true })
}

// loadWhen sends ten records at each interval that finds room for them. The slow ones
// last several intervals, so as many overlap at any rate.
func (s *scene) loadWhen(interval time.Duration, room func(context.Context) bool) (stop func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	client := s.NewClient(kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)), kgo.DefaultProduceTopic(s.Name(probe.In)),
		// Otherwise a test that fails while the broker is down would never end.
		kgo.AllowIdempotentProduceCancellation())
	var running sync.WaitGroup
	running.Go(func() {
		pace := time.NewTicker(interval)
		defer pace.Stop()
		for i := 0; ctx.Err() == nil; <-pace.C {
			if !room(ctx) {
				continue
			}
			var batch []*kgo.Record
			for range 10 {
				i++
				c := probe.Command{Work: time.Millisecond}
				if i%31 == 0 {
					c.Work = min(interval*15/2, 1500*time.Millisecond)
				}
				batch = append(batch, s.record(fmt.Sprint("key", i%60), c))
			}
			if err := client.ProduceSync(s.t.Context(), batch...).FirstErr(); err != nil && ctx.Err() == nil {
				s.t.Errorf("producing the load: %v", err)
				return
			}
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	s.t.Cleanup(stop)
	return stop
}

func (s *scene) openGate(name string) {
	s.t.Helper()
	if err := os.WriteFile(filepath.Join(s.dir, name), nil, 0o600); err != nil {
		s.t.Fatal(err)
	}
}

func (s *scene) journal(step probe.Step) []probe.Entry {
	s.t.Helper()
	entries, err := probe.ReadJournal(s.dir)
	if err != nil {
		s.t.Fatal(err)
	}
	return slices.DeleteFunc(entries, func(e probe.Entry) bool { return step != "" && e.Step != step })
}

func (s *scene) waitFor(step probe.Step, n int) {
	s.t.Helper()
	harness.Eventually(s.t, fmt.Sprintf("%d calls to have %s", n, step), func() bool { return len(s.journal(step)) >= n })
}

// waitWorking waits until each replica has handled further records.
func (s *scene) waitWorking(replicas ...*harness.Replica) {
	s.t.Helper()
	for _, r := range replicas {
		before := r.Metric("headwater_records_handled_total")
		harness.Eventually(s.t, "a replica to handle records", func() bool { return r.Metric("headwater_records_handled_total") >= before+20 })
	}
}

func (s *scene) waitMetric(r *harness.Replica, least float64, name string, labels ...string) {
	s.t.Helper()
	harness.Eventually(s.t, fmt.Sprint(name, labels, " to reach ", least), func() bool { return r.Metric(name, labels...) >= least })
}

func (s *scene) waitCaughtUp() {
	s.t.Helper()
	s.WaitCaughtUp(probe.Group, probe.In)
	if s.timed() {
		s.ReadAtLeast(probe.Timers, s.total())
	}
}

// wantEachCallOnce requires one successful call for each record, in its key's order.
func (s *scene) wantEachCallOnce() {
	s.t.Helper()
	got := map[string][]int{}
	running := map[string]int{}
	for _, e := range s.journal("") {
		switch {
		case e.Step == probe.Began && running[e.Key] != 0 && running[e.Key] != e.Seq:
			s.t.Fatalf("key %s: record %d began before %d had ended", e.Key, e.Seq, running[e.Key])
		case e.Step == probe.Began:
			running[e.Key] = e.Seq
		case e.Step == probe.Ended:
			running[e.Key] = 0
			got[e.Key] = append(got[e.Key], e.Seq)
		}
	}
	s.wantSent("handler calls", got)
}

// wantExactOutput requires one result for each record, in order, from true state.
func (s *scene) wantExactOutput() {
	s.t.Helper()
	got, miscounted := map[string][]int{}, false
	for _, r := range s.Read(probe.Out) {
		key, result := string(r.Key), s.result(r)
		got[key] = append(got[key], result.Seq)
		if (s.mode == probe.Stateful || s.timed()) && result.Count != len(got[key]) && !miscounted {
			miscounted = true
			s.t.Errorf("key %s: the state counted %d at its record number %d, written at %s", key, result.Count, len(got[key]), r.Timestamp)
		}
	}
	s.wantSent("results", got)
	if s.timed() {
		s.wantExactWindows()
		s.wantExactTimers()
	}
}

// wantGuarantee requires what the mode promises after a fault.
func (s *scene) wantGuarantee() {
	s.t.Helper()
	if s.mode != probe.AtLeastOnce {
		s.wantExactOutput()
		return
	}
	got, seen := map[string][]int{}, map[int]bool{}
	for _, r := range s.Read(probe.Out) {
		if key, seq := string(r.Key), s.result(r).Seq; !seen[seq] {
			seen[seq] = true
			got[key] = append(got[key], seq)
		}
	}
	s.wantSent("results without repeats", got)
}

func (s *scene) result(r *kgo.Record) (result probe.Result) {
	s.t.Helper()
	if err := json.Unmarshal(r.Value, &result); err != nil {
		s.t.Fatal(err)
	}
	return result
}

func (s *scene) wantSent(what string, got map[string][]int) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(got) != len(s.sent) {
		s.t.Errorf("%s: %d keys, want %d", what, len(got), len(s.sent))
	}
	for key, want := range s.sent {
		if diff := cmp.Diff(want, got[key]); diff != "" {
			s.t.Fatalf("%s of key %s (-want +got):\n%s", what, key, diff)
		}
	}
}
