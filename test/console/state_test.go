package console_test

import (
	"maps"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

func TestThePageShowsWhichReplicasKeepStandbys(t *testing.T) {
	t.Parallel()
	b, k := openBrowser(t), harness.NewKafka(t)
	b.open(start(t, k, "billing-0", linked, module))
	k.Produce("orders", harness.Record("ada", "30", "event-type", "order.placed"))
	b.waitFor(`Placed\s+\S+\s+1\s`)
	b.lacks(`(?i)standbys`)
	standby := maps.Clone(linked)
	standby["STATE_STANDBY"] = "true"
	start(t, k, "billing-1", standby, module)
	b.waitFor(`billing-0\s+is not kept`, `billing-1\s+is up to date`)
	b.inspect("standbys")
}

func TestThePageShowsWhatHoldsAWatermark(t *testing.T) {
	t.Parallel()
	b, k := openBrowser(t), harness.NewKafka(t)
	k.CreateTopic("orders", 1)
	b.open(start(t, k, "billing-0", linked, listener.For(func() billing { return billing{} },
		listener.Group("billing"), listener.Topics("orders"), listener.Lateness(time.Hour), listener.OnEvery(billing.Refunded))))
	k.Produce("orders", harness.Record("ada", "early"))
	b.waitFor(`orders/0\s+billing-0\s+\d{4}-\S+Z\s+1\s+\w`)
	b.inspect("watermarks")
}
