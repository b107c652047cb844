package kongo

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/handlers/kongo/reference"
	"github.com/headwater/headwater/internal/testkit/harness"
)

// The contract's names are spelled out, so that renaming one in the service fails here.
const (
	group           = "kongo"
	eventsTopic     = "kongo.events"
	violationsTopic = "kongo.violations"
	deadLetterTopic = "kongo.events-dlt"
	typeHeader      = "event-type"
)

func TestMain(m *testing.M) { harness.Main(m) }

func program(t *testing.T) string {
	t.Helper()
	return harness.Build(t, "./cmd/kongo")
}

// reported returns the committed violations, in each location's order.
func reported(t *testing.T, k *harness.Kafka) []reference.Violation {
	t.Helper()
	var violations []reference.Violation
	for _, r := range k.Read(violationsTopic) {
		v, err := reference.ParseViolation(harness.Header(r, typeHeader), r.Key, r.Value)
		if err != nil {
			t.Fatal(err)
		}
		violations = append(violations, v)
	}
	return violations
}

func referencePass(events []*kgo.Record) reference.Pass {
	var pass reference.Pass
	for _, r := range events {
		pass.Apply(harness.Header(r, typeHeader), r.Key, r.Value)
	}
	return pass
}

func requireExact(t *testing.T, expected, got []reference.Violation) {
	t.Helper()
	if difference := reference.Compare(expected, got); !difference.Exact() {
		t.Fatalf("of %d violations: %s", len(expected), difference)
	}
}
