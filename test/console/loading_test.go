package console_test

import (
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
)

func TestThePageSaysWhyAPartitionCannotLoad(t *testing.T) {
	t.Parallel()
	b, k := openBrowser(t), harness.NewKafka(t)
	k.CreateTopic("orders", 1)
	b.open(start(t, k, "billing-0", linked, module))
	k.Produce("orders", harness.Record("ada", "30", "event-type", "order.placed"))
	b.waitFor(`billing\s+running`, `Placed\s+\S+\s+1\s`)
	k.ReadAtLeast("billing-changelog", 1)
	// The partition is loaded again for its new topic, and finds no changelog.
	if _, err := k.Admin.DeleteTopics(t.Context(), k.Name("billing-changelog"), k.Name("orders")); err != nil {
		t.Fatal(err)
	}
	k.CreateTopic("orders", 1)
	b.waitFor(`cannot load a partition \S*orders/0: topic \S*billing-changelog does not exist`, `billing\s+cannot load`)
	b.lacks(`\b0%|\bready\b`)
	b.inspect("cannot-load")
}
