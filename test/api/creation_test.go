package api_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/devkit/broker"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

// inProduction runs an app with no more settings than it needs, and returns how to ask whether it is ready.
func inProduction(t *testing.T, brokers, prefix string, modules ...fx.Option) (probe func() (ready bool, why string)) {
	replica := &harness.Replica{Addr: harness.FreeAddr(t)}
	run(t, append(modules, app.Env(map[string]string{"KAFKA_BROKERS": brokers, "KAFKA_PREFIX": prefix, "HTTP_ADDR": replica.Addr, "LOG_LEVEL": "fatal"}))...)
	return func() (bool, string) {
		status, body := replica.Get("/readyz")
		return status == http.StatusOK, body
	}
}

func TestAServiceWaitsForTheTopicsThatItOnlyReads(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t)
	k.CreateTopic("orders", 1)
	k.CreateTopic("prices", 1, "cleanup.policy=compact")
	probe := inProduction(t, k.Brokers, k.Prefix, stateful("ordres"), state.ReadTable[string, int]("price"), app.Topics(app.Topic{Name: "declared"}),
		listener.For(new(notebook).self, listener.Group("h"), listener.Topics("declared"), listener.OnEvery(note[order])))
	var ready bool
	var why string
	harness.Eventually(t, "the probe names what is missing", func() bool {
		ready, why = probe()
		return ready || strings.Contains(why, "did you mean")
	})
	for _, part := range []string{k.Name("ordres") + "; did you mean " + k.Name("orders") + "?", k.Name("price") + "; did you mean " + k.Name("prices") + "?"} {
		if ready || !strings.Contains(why, part) {
			t.Fatalf("the probe says %q, and should say %q", why, part)
		}
	}
	topics, err := k.Admin.ListTopics(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for name, wanted := range map[string]bool{"ordres": false, "price": false, "ordres-dlt": false, "g-changelog": false, "out": true, "declared": true} {
		if topics.Has(k.Name(name)) != wanted {
			t.Errorf("topic %s exists: %t", name, !wanted)
		}
	}

	k.CreateTopic("ordres", 3)
	k.CreateTopic("price", 1, "cleanup.policy=compact")
	harness.Eventually(t, "the service is ready", func() bool { ready, _ = probe(); return ready })
	if n := len(k.Spans("g-changelog")); n != 3 {
		t.Errorf("the changelog has %d partitions", n)
	}
}

func TestCreatedTopicsAreAsDurableAsTheirSources(t *testing.T) {
	t.Parallel()
	// Each cluster has three brokers, whose defaults keep less than the sources do.
	var admin *kadm.Client
	var brokers string
	if harness.Apache() {
		k := harness.NewKafka(t, harness.ThreeBrokers(), harness.ApacheProperties("default.replication.factor=1", "min.insync.replicas=1", "log.retention.bytes=99000000"))
		admin, brokers = k.Admin, k.Brokers
	} else {
		b, err := broker.Start(broker.Config{Options: []kfake.Opt{kfake.NumBrokers(3)}})
		must(t, err)
		t.Cleanup(b.Close)
		client, err := kgo.NewClient(kgo.SeedBrokers(b.Addr()))
		must(t, err)
		t.Cleanup(client.Close)
		admin, brokers = kadm.NewClient(client), b.Addr()
	}
	const year, month = "31536000000", "2592000000"
	_, err := admin.CreateTopic(t.Context(), 1, 3, map[string]*string{"min.insync.replicas": new("2"), "retention.ms": new(year)}, "orders")
	must(t, err)
	_, err = admin.CreateTopic(t.Context(), 1, 2, map[string]*string{"retention.ms": new("3600000"), "retention.bytes": new("1000000")}, "clicks")
	must(t, err)
	_, err = admin.CreateTopic(t.Context(), 1, 2, map[string]*string{"cleanup.policy": new("compact")}, "rows")
	must(t, err)
	probe := inProduction(t, brokers, "", stateful("orders"), app.Env(map[string]string{"KAFKA_PARTITIONS": "1"}),
		app.Topics(app.Topic{Name: "cheap", ReplicationFactor: 1}),
		listener.For(new(notebook).self, listener.Group("h"), listener.Topics("clicks", "rows"), listener.RetryTopics(1e9), listener.OnEvery(note[order])),
		listener.For(new(notebook).self, listener.Group("i"), listener.Topics("out"), listener.Emits[int]("cheap"), listener.OnEvery(note[order])))
	harness.Eventually(t, "the service is ready", func() bool { ready, _ := probe(); return ready })

	for name, want := range map[string]struct {
		replicas          int
		inSync, retention string
	}{
		"g-changelog": {3, "2", ""}, "orders-dlt": {3, "2", year}, "out": {3, "2", ""}, "out-dlt": {3, "2", month}, "cheap": {1, "1", ""},
		"clicks-dlt": {2, "1", month}, "clicks-retry": {2, "1", month}, "rows-dlt": {2, "1", "-1"},
	} {
		var topics kadm.TopicDetails
		harness.Eventually(t, "topic "+name+" is listed", func() bool { topics, _ = admin.ListTopics(t.Context(), name); return topics.Has(name) })
		described, err := admin.DescribeTopicConfigs(t.Context(), name)
		must(t, err)
		config := map[string]string{}
		for _, c := range described[0].Configs {
			config[c.Key] = c.MaybeValue()
		}
		if replicas := topics[name].Partitions.NumReplicas(); replicas != want.replicas || config["min.insync.replicas"] != want.inSync {
			t.Errorf("topic %s has %d replicas and min.insync.replicas=%s, want %+v", name, replicas, config["min.insync.replicas"], want)
		}
		if want.retention != "" && (config["retention.ms"] != want.retention || config["retention.bytes"] != "-1") {
			t.Errorf("topic %s has retention.ms=%s and retention.bytes=%s, want %+v", name, config["retention.ms"], config["retention.bytes"], want)
		}
	}
}

func TestAChangelogWhoseRetentionIsHiddenIsRefused(t *testing.T) {
	t.Parallel()
	var allowed []kfake.ACL
	for resource, operations := range map[kmsg.ACLResourceType][]kmsg.ACLOperation{
		kmsg.ACLResourceTypeTopic: {kmsg.ACLOperationRead, kmsg.ACLOperationWrite}, kmsg.ACLResourceTypeGroup: {kmsg.ACLOperationRead},
		kmsg.ACLResourceTypeTransactionalId: {kmsg.ACLOperationWrite},
	} {
		for _, operation := range operations {
			allowed = append(allowed, kfake.ACL{Resource: resource, Name: "*", Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: operation, Allow: true})
		}
	}
	b, err := broker.Start(broker.Config{Options: []kfake.Opt{
		kfake.EnableSASL(), kfake.EnableACLs(), kfake.User("PLAIN", "ada", "horse", allowed...), kfake.SeedTopics(1, "orders", "orders-dlt", "out", "g-changelog"),
	}})
	must(t, err)
	defer b.Close()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	err = app.RunContext(ctx, stateful("orders"), app.Env(map[string]string{
		"KAFKA_BROKERS": b.Addr(), "KAFKA_PREFIX": "", "HTTP_ADDR": "off", "LOG_LEVEL": "fatal",
		"KAFKA_SASL_MECHANISM": "PLAIN", "KAFKA_SASL_USERNAME": "ada", "KAFKA_SASL_PASSWORD": "horse",
	}))
	if err == nil || !strings.Contains(err.Error(), "allow DescribeConfigs on topic g-changelog") {
		t.Errorf("got %v", err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
