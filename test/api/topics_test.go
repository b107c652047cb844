package api_test

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/fx"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

func stateful(topic string) fx.Option {
	return listener.For(new(notebook).self, listener.Group("g"), listener.Topics(topic), listener.Emits[int]("out"),
		state.Keep[int]("n"), listener.OnEvery(note[order]))
}

func wantRefusal(t *testing.T, k *harness.Kafka, module fx.Option, parts ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	err := app.RunContext(ctx, settings(k), module)
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %q in it", err, part)
		}
	}
}

func TestDevelopmentCreatesATopicThatIsOnlyReadAndNamesItsNearMatch(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t)
	k.CreateTopic("orders", 1)
	core, logs := observer.New(zap.InfoLevel)
	start(t, k, fx.Replace(zap.New(core)), stateful("ordres"))
	harness.Eventually(t, "the changelog is created", func() bool {
		return logs.FilterMessage("created topic").FilterField(zap.String("topic", k.Name("g-changelog"))).Len() > 0
	})
	warnings := logs.FilterMessageSnippet("only reads").FilterLevelExact(zap.WarnLevel)
	if n := warnings.Len(); n == 0 || warnings.FilterMessageSnippet("did you mean "+k.Name("orders")+"?").FilterField(zap.String("topic", k.Name("ordres"))).Len() != n {
		t.Errorf("got %v", warnings.All())
	}
}

func TestAllMissingTopicsAreNamedWithTheirSettings(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t)
	k.CreateTopic("orders", 3, "max.message.bytes=100000")
	k.CreateTopic("refunds", 1)
	wantRefusal(t, k, fx.Options(app.Env(map[string]string{"KAFKA_CREATE_TOPICS": "false"}), stateful("orders"),
		listener.For(new(notebook).self, listener.Group("h"), listener.Topics("refund"), listener.OnEvery(note[order]))),
		k.Name("out")+": partitions=1\n",
		k.Name("orders-dlt")+": partitions=3 cleanup.policy=delete max.message.bytes=165536",
		k.Name("g-changelog")+": partitions=3 (must be as many as "+k.Name("orders")+" has) cleanup.policy=compact",
		k.Name("refund")+": only read; did you mean "+k.Name("refunds")+"?")
}

func TestStateWithAMisspeltSourceNamesTheTopicOfItsCommits(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t)
	k.CreateTopic("orders", 3)
	k.CreateTopic("g-changelog", 3, "cleanup.policy=compact")
	k.SetCommit("g", "orders", 0, 0, "")
	want := "are for " + k.Name("orders") + ": correct the name"
	wantRefusal(t, k, stateful("ordres"), want)
	// This fails if the service has created it.
	k.CreateTopic("ordres", 1)
	wantRefusal(t, k, stateful("ordres"), want)
}

const mskCeiling = 8 << 20

// playMSK refuses topics as MSK Serverless and Express are documented to.
func playMSK(k *harness.Kafka, refusal *kerr.Error) {
	editable := []string{"cleanup.policy", "compression.type", "max.message.bytes", "message.timestamp.type", "retention.bytes", "retention.ms"}
	fake := k.Fake()
	fake.ControlKey(kmsg.CreateTopics.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		topic := request.(*kmsg.CreateTopicsRequest).Topics[0]
		for _, c := range topic.Configs {
			if n, _ := strconv.Atoi(*c.Value); !slices.Contains(editable, c.Name) || c.Name == "max.message.bytes" && n > mskCeiling {
				fake.KeepControl()
				response := request.ResponseKind().(*kmsg.CreateTopicsResponse)
				response.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: topic.Topic, ErrorCode: refusal.Code, ErrorMessage: new("cannot set " + c.Name)}}
				return response, nil, true
			}
		}
		return nil, nil, false
	})
}

func TestAServiceWithStateRunsWithinTheLimitsOfMSK(t *testing.T) {
	t.Parallel()
	for _, refusal := range []*kerr.Error{kerr.InvalidConfig, kerr.PolicyViolation} {
		k := harness.NewKafka(t, harness.Private())
		playMSK(k, refusal)
		k.CreateTopic("orders", 1, "max.message.bytes="+strconv.Itoa(mskCeiling))
		wantRefusal(t, k, fx.Options(stateful("orders"), app.Topics(app.Topic{Name: "g-changelog", Config: map[string]string{"segment.bytes": "99000000"}})),
			"g-changelog", "cannot set segment.bytes")

		k.Produce("orders", harness.Record("a", `{"id":1}`), harness.Record("b", "no JSON"))
		stop := start(t, k, stateful("orders"))
		k.WaitCaughtUp("g", "orders")
		stop()
		k.ReadAtLeast("orders-dlt", 1)
		described, err := k.Admin.DescribeTopicConfigs(t.Context(), k.Name("g-changelog"))
		if err != nil {
			t.Fatal(err)
		}
		config := map[string]string{}
		for _, c := range described[0].Configs {
			config[c.Key] = c.MaybeValue()
		}
		if config["cleanup.policy"] != "compact" || config["max.message.bytes"] != strconv.Itoa(mskCeiling) {
			t.Errorf("the changelog has %v", config)
		}
	}
}
