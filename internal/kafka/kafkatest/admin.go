package kafkatest

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/testkit/harness"
)

var adminCases = map[string]func(*fixture){
	"creates and describes topics":      createsAndDescribesTopics,
	"finds offsets":                     findsOffsets,
	"reads commits and deletes a group": readsCommitsAndDeletesAGroup,
	"follows a group's coordinator":     followsAGroupsCoordinator,
	"names the cause of an outage":      namesTheCauseOfAnOutage,
	"checks properties":                 checksProperties,
	"keeps the epoch of a commit":       keepsTheEpochOfACommit,
	"needs no right to write":           needsNoRightToWrite,
}

func (f *fixture) admin() kafka.Admin { return f.adminWith(f.config()) }

func (f *fixture) adminWith(config kafka.Config) kafka.Admin {
	a, err := f.client.NewAdmin(config)
	f.check(err)
	f.Cleanup(a.Close)
	return a
}

// A broker gives a producer id only to those who may write to some topic.
func needsNoRightToWrite(f *fixture) {
	fake, topic := f.k.Fake(), f.topic("a", 1)
	var asked atomic.Bool
	fake.ControlKey(kmsg.InitProducerID.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		asked.Store(true)
		refusal := request.ResponseKind().(*kmsg.InitProducerIDResponse)
		refusal.ErrorCode = kerr.ClusterAuthorizationFailed.Code
		return refusal, nil, true
	})
	a := f.admin()
	for range 20 {
		_, err := a.TopicConfig(f.patient(), topic.Name)
		f.check(err)
		_, err = a.Commits(f.patient(), "g", []record.TopicPartition{f.partition("a", 0)})
		f.check(err)
	}
	want(f, "whether it has asked for a producer id", asked.Load(), false)
}

func createsAndDescribesTopics(f *fixture) {
	a, ctx, name := f.admin(), f.patient(), f.k.Name("a")
	for range 2 {
		f.check(a.Create(ctx, name, 3, -1, map[string]string{"cleanup.policy": "compact"}))
	}
	f.k.Spans("a")
	counts, err := a.Partitions(ctx, []string{name, name + "-missing"})
	f.check(err)
	want(f, "partition counts", counts, map[string]int32{name: 3, name + "-missing": 0})

	config, err := a.TopicConfig(ctx, name)
	f.check(err)
	want(f, "cleanup.policy", config["cleanup.policy"], "compact")
	want(f, "a default", config["max.message.bytes"], "1048588")

	f.k.CreateTopic("b", 1, "min.insync.replicas=1", "unclean.leader.election.enable=false")
	for topic, wanted := range map[string]kafka.Replication{"a": {Factor: 1}, "b": {Factor: 1, MinInSync: 1, CleanElection: true}} {
		replication, err := a.Replication(ctx, f.k.Name(topic))
		f.check(err)
		want(f, "the replication of "+topic, replication, wanted)
	}

	id, err := a.TopicID(ctx, name)
	f.check(err)
	details, err := f.k.Admin.ListTopics(ctx, name)
	f.check(err)
	raw := details[name].ID
	want(f, "the topic's id", id, base64.RawStdEncoding.EncodeToString(raw[:]))
	identity, err := a.Identify(ctx, []string{name, name + "-missing"})
	f.check(err)
	metadata, err := f.k.Admin.BrokerMetadata(ctx)
	f.check(err)
	want(f, "the identity", identity, kafka.Identity{Cluster: metadata.Cluster, Topics: map[string]kafka.TopicIdentity{name: {ID: id, Partitions: 3}}})

	topics, err := a.Topics(ctx)
	if f.check(err); !slices.Contains(topics, name) || !slices.IsSorted(topics) {
		f.Errorf("the topics are %v", topics)
	}
	if err := a.Create(ctx, name+"-wide", 1, 9, nil); !errors.Is(err, kafka.ErrInvalid) {
		f.Errorf("nine copies on one broker: %v", err)
	}
}

func findsOffsets(f *fixture) {
	f.k.CreateTopic("a", 2)
	records, start := numbered(0, 3), time.Now().Add(-time.Minute)
	for i, r := range records {
		r.Timestamp = start.Add(time.Duration(i) * time.Second)
		f.k.ProduceTo("a", 0, r)
	}
	f.deleteBefore("a", 1)
	f.k.Begin().ProduceTo("a", 0, numbered(3, 2)...)

	a, both := f.admin(), []record.TopicPartition{f.partition("a", 0), f.partition("a", 1)}
	bounds, err := a.Bounds(f.patient(), both)
	f.check(err)
	want(f, "bounds with an open transaction", bounds, map[record.TopicPartition]kafka.Bounds{both[0]: {Low: 1, High: 5, Epoch: firstEpoch}, both[1]: {Epoch: firstEpoch}})
	found, err := a.OffsetsAt(f.patient(), both, start.Add(1500*time.Millisecond))
	f.check(err)
	want(f, "offsets at a time", found, offsets{both[0]: 2})
}

func readsCommitsAndDeletesAGroup(f *fixture) {
	f.k.CreateTopic("a", 2)
	f.k.SetCommit("g", "a", 1, 7, "")
	a := f.admin()
	commits, err := a.Commits(f.patient(), f.k.Name("g"), []record.TopicPartition{f.partition("a", 0), f.partition("a", 1)})
	f.check(err)
	want(f, "commits", commits, offsets{f.partition("a", 1): 7})
	f.check(a.DeleteGroup(f.patient(), f.k.Name("g")))
	want(f, "commits of a deleted group", len(f.k.Commits("g", "a")), 0)
}

func followsAGroupsCoordinator(f *fixture) {
	fake, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.SeedTopics(1, "a"))
	f.check(err)
	defer fake.Close()
	config := f.config()
	config.Brokers = fake.ListenAddrs()
	member, err := kgo.NewClient(kgo.SeedBrokers(config.Brokers...), kgo.ClientID("m"), kgo.ConsumerGroup("g"), kgo.ConsumeTopics("a"), kgo.DisableAutoCommit())
	f.check(err)
	defer member.Close()
	findsTheMember := func(a kafka.Admin) func() bool {
		return func() bool {
			members, err := a.Members(f.Context(), "g")
			return err == nil && slices.Equal(members, []string{"m"})
		}
	}
	a, b := f.adminWith(config), f.adminWith(config)
	harness.Eventually(f, "the first coordinator", findsTheMember(a))

	// No connection closes, so nothing but the answers tells a client to look again.
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.FindCoordinator}, Err: kerr.NotCoordinator, Count: 1})
	harness.Eventually(f, "the coordinator after a refusal", findsTheMember(b))
	for first := fake.CoordinatorFor("g"); fake.CoordinatorFor("g") == first; {
		fake.RehashCoordinators()
	}
	harness.Eventually(f, "the next coordinator", findsTheMember(a))
}

func namesTheCauseOfAnOutage(f *fixture) {
	config := f.config()
	config.Brokers = []string{harness.FreeAddr(f)}
	a, err := f.client.NewAdmin(config)
	f.check(err)
	defer a.Close()
	if _, err = a.Partitions(f.patient(), []string{"a"}); err == nil || kafka.Misconfigured(err) || !strings.Contains(err.Error(), "refused") {
		f.Errorf("with no broker: %v", err)
	}
}

func checksProperties(f *fixture) {
	for name, value := range map[string]string{
		"client.id": "a", "client.rack": "a", "group.instance.id": "a", "group.remote.assignor": "range", "log_level": "3",
		"partition.assignment.strategy": "range,roundrobin", "heartbeat.interval.ms": "100", "max.poll.interval.ms": "60000",
		"topic.metadata.refresh.interval.ms": "500", "compression.type": "zstd", "linger.ms": "0.5", "queue.buffering.max.messages": "10",
		"fetch.max.bytes": "1048576", "fetch.wait.max.ms": "50", "max.partition.fetch.bytes": "1048576", "reconnect.backoff.max.ms": "200",
		"security.protocol": "SASL_SSL", "sasl.mechanisms": "SCRAM-SHA-512", "ssl.endpoint.identification.algorithm": "none",
	} {
		if err := f.client.CheckProperty(name, value); err != nil {
			f.Error(err)
		}
	}
	for name, value := range map[string]string{"fetch.maxx.bytes": "1", "compression.codec": "zip", "fetch.wait.max.ms": "-5"} {
		if err := f.client.CheckProperty(name, value); err == nil || !strings.Contains(err.Error(), name) {
			f.Errorf("%s=%s: %v", name, value, err)
		}
	}
}
