package deploy

import (
	"testing"

	"github.com/headwater/headwater/handlers/kongo/reference"
	"github.com/headwater/headwater/internal/testkit/harness"
)

const (
	group           = "kongo"
	eventsTopic     = "kongo.events"
	violationsTopic = "kongo.violations"
	deadLetterTopic = "kongo.events-dlt"
	typeHeader      = "event-type"
)

// load is a steady stream of Kongo's events, which goes on until finishExact.
type load struct {
	*harness.Kafka
	t         *testing.T
	simulator *harness.Process
}

func startLoad(t *testing.T, k *harness.Kafka) *load {
	t.Helper()
	// The world is small and busy, so that every partition's state keeps changing.
	return &load{Kafka: k, t: t, simulator: harness.Start(t, entrypoint(t), k.Env(), "simulate",
		"--warehouses=6", "--trucks=30", "--goods=400", "--rounds=1000000", "--rate=500")}
}

// waitWorking waits until n replicas share the partitions, and have committed
// events that arrived after that. The next step then meets work in progress.
func (l *load) waitWorking(n int) {
	l.t.Helper()
	l.WaitBalanced(group, eventsTopic, n)
	l.waitMoreEvents()
	spans := l.Spans(eventsTopic)
	harness.Eventually(l.t, "every partition's commit to move on", func() bool {
		commits := l.Commits(group, eventsTopic)
		for partition, span := range spans {
			if commits[partition].At < span.End {
				return false
			}
		}
		return true
	})
}

func (l *load) waitMoreEvents() {
	l.t.Helper()
	produced := func() (n int64) {
		for _, span := range l.Spans(eventsTopic) {
			n += span.End
		}
		return n
	}
	before := produced()
	harness.Eventually(l.t, "more events", func() bool { return produced() >= before+400 })
}

// finishExact ends the load once there is enough to compare, and requires exact violations.
func (l *load) finishExact() {
	l.t.Helper()
	l.ReadAtLeast(violationsTopic, 20)
	l.simulator.Stop()
	requireExact(l.t, l.Kafka)
}

// requireExact requires the reference's violations: each once, in its
// location's order, and no dead letter.
func requireExact(t *testing.T, k *harness.Kafka) {
	t.Helper()
	k.WaitCaughtUp(group, eventsTopic)
	var pass reference.Pass
	for _, r := range k.Read(eventsTopic) {
		pass.Apply(harness.Header(r, typeHeader), r.Key, r.Value)
	}
	if len(pass.Violations) == 0 {
		t.Fatalf("%d events broke no rule, so there is nothing to compare", pass.Events)
	}
	var reported []reference.Violation
	for _, r := range k.Read(violationsTopic) {
		v, err := reference.ParseViolation(harness.Header(r, typeHeader), r.Key, r.Value)
		must(t, err)
		reported = append(reported, v)
	}
	if difference := reference.Compare(pass.Violations, reported); !difference.Exact() {
		t.Errorf("of %d violations: %s", len(pass.Violations), difference)
	}
	if letters := k.Read(deadLetterTopic); len(letters) > 0 {
		t.Errorf("%d dead letters; the first has the headers %q", len(letters), letters[0].Headers)
	}
	t.Logf("%d events, %d violations", pass.Events, len(pass.Violations))
}
