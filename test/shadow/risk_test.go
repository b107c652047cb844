package shadow_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/fx"

	"github.com/headwater/headwater/database"
	"github.com/headwater/headwater/database/sqlite"
	"github.com/headwater/headwater/handlers/risk"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

var withRisk = flag.Bool("risk", false, "also shadow the risk service, which takes most of a minute")

func init() {
	builds["risk"] = fx.Options(database.Module(sqlite.Driver), risk.Module)
	// Its step for cards overlooks some payments, and so counts one too few for the card's next.
	builds["changed risk"] = fx.Options(builds["risk"], listener.UseEverywhere(func(ctx context.Context, r listener.Record, next func(context.Context) error) error {
		if strings.HasPrefix(string(r.Key), "twice-") && strings.Contains(string(r.Value), `"overlooked-`) {
			return nil
		}
		return next(ctx)
	}))
}

func payment(id, card string) *kgo.Record {
	return harness.Record(id, fmt.Sprintf(`{"id":%q,"card":%q,"merchant":"m-%d","amount":100}`, id, card, len(id)))
}

func TestShadowsOfRiskShowExactlyWhatWasPlantedUnderLoadAndKills(t *testing.T) {
	if !*withRisk {
		t.Skip("run with -risk")
	}
	s := newScene(t)
	dir := t.TempDir()
	s.env["DATABASE_URL"], s.env["KAFKA_PARTITIONS"] = "sqlite:"+filepath.Join(dir, "production.db"), "2"
	own := func(shadow string) env {
		return env{"HEADWATER_SHADOW_DATABASE_URL": "sqlite:" + filepath.Join(dir, shadow+".db")}
	}
	// With the broker's times no payment is late, however slow the test.
	s.CreateTopic(risk.PaymentsTopic, 2, "message.timestamp.type=LogAppendTime")
	s.CreateTopic(risk.CardsTopic, 1, "cleanup.policy=compact", "min.compaction.lag.ms=604800000")
	production := s.start("risk")
	busy, stop := s.load(func(n int) { s.Produce(risk.PaymentsTopic, payment(fmt.Sprint("p-", n), fmt.Sprint("k-", n%40))) })
	s.ReadAtLeast(risk.DecisionsTopic, 50)
	same, changed := s.start("risk", as("same"), own("same")), s.start("changed risk", as("v2"), own("v2"))
	same.WaitReady()
	changed.WaitReady()

	const planted = 6
	for _, kind := range []string{"overlooked", "next"} {
		for n := range planted {
			s.Produce(risk.PaymentsTopic, payment(fmt.Sprint(kind, "-", n), fmt.Sprint("twice-", n)))
		}
		busy()
	}
	for _, r := range []*harness.Replica{production, same, changed} {
		r.Kill()
	}
	production = s.start("risk")
	s.start("risk", as("same"), own("same"))
	s.start("changed risk", as("v2"), own("v2"))
	s.ReadUntil(risk.DecisionsTopic, "the planted payments", func(all []*kgo.Record) bool {
		return len(slices.DeleteFunc(slices.Clone(all), func(r *kgo.Record) bool { return !strings.HasPrefix(string(r.Key), "next-") })) == planted
	})

	unchanged := s.compare(0, "same")
	for _, topic := range []string{risk.DecisionsTopic, "risk-cards-repartition", "risk-merchants-repartition"} {
		equal(t, "the unchanged build has the same as production in "+topic, unchanged[topic].Same > 2*planted, true)
	}
	for topic, found := range s.compare(3, "v2") {
		want := counts{Same: found.Same}
		if topic == risk.DecisionsTopic {
			want.Missing, want.Different = planted, planted
		}
		equal(t, topic, found, want)
	}
	stop()
	total := len(s.Read(risk.PaymentsTopic))
	s.ReadAtLeast(risk.DecisionsTopic, total)
	production.Stop()
	equal(t, "production's decisions", len(s.Read(risk.DecisionsTopic)), total)
	equal(t, "production's rows", rows(t, s.env["DATABASE_URL"], `SELECT count(*) || ' ' || count(DISTINCT payment) FROM decisions`), fmt.Sprint(total, total))

	maps.Copy(s.env, own("explain"))
	s.env[buildVariable], s.env["HEADWATER_SHADOW_CALLS"] = "risk", "harmless"
	shown, _ := s.headwater(0, "explain", "risk-cards", "twice-0", "--", os.Args[0])
	contains(t, shown, "Note: The key was given to these records by the listeners before this step", `emits risk.decisions next-0 {"payment":"next-0","decision":"unknown_card","recent":2}`)
}
