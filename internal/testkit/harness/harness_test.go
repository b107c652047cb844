package harness_test

import (
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/internal/testkit/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func values(records []*kgo.Record) []string {
	var all []string
	for _, r := range records {
		all = append(all, string(r.Value))
	}
	return all
}

func TestReadSeesOnlyCommittedRecords(t *testing.T) {
	k := harness.NewKafka(t)
	k.CreateTopic("in", 3)
	k.ProduceTo("in", 2, harness.Record("a", "plain"))
	k.Begin().ProduceTo("in", 2, harness.Record("a", "committed")).Commit()
	open := k.Begin().ProduceTo("in", 2, harness.Record("a", "aborted"))
	k.ProduceTo("in", 2, harness.Record("a", "behind"))

	if got := values(k.ReadAtLeast("in", 2)); !slices.Equal(got, []string{"plain", "committed"}) {
		t.Errorf("with a transaction open, read %q", got)
	}
	open.Abort()
	if got := values(k.Read("in")); !slices.Equal(got, []string{"plain", "committed", "behind"}) {
		t.Errorf("after the abort, read %q", got)
	}
}

func TestRecordsAndCommitsSurviveABrokerRestart(t *testing.T) {
	k := harness.NewKafka(t, harness.Private())
	k.CreateTopic("in", 1, "retention.ms=-1")
	k.Produce("in", harness.Record("a", "before"))
	k.SetCommit("group", "in", 0, 1, "note")
	k.RestartBroker()
	k.WaitCaughtUp("group", "in")
	k.Produce("in", harness.Record("a", "after"))

	if got := values(k.Read("in")); !slices.Equal(got, []string{"before", "after"}) {
		t.Errorf("read %q", got)
	}
	if commit := k.Commits("group", "in")[0]; commit.At != 1 || commit.Metadata != "note" {
		t.Errorf("the commit is %+v", commit)
	}
}

// A broker that is shutting down accepts connections and closes them.
func TestProducingOutlastsAConnectionThatIsClosedAtOnce(t *testing.T) {
	k := harness.NewKafka(t, harness.Private())
	k.CreateTopic("in", 1)
	client := k.NewClient(kgo.DefaultProduceTopic(k.Name("in")), kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)), kgo.AllowIdempotentProduceCancellation())
	produce := func() {
		t.Helper()
		if err := client.ProduceSync(t.Context(), harness.Record("k", "v")).FirstErr(); err != nil {
			t.Fatal(err)
		}
	}
	produce()
	const refusals = 20
	var requests atomic.Int32
	fake := k.Fake()
	fake.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		return nil, io.EOF, requests.Add(1) <= refusals
	})
	if produce(); requests.Load() <= refusals {
		t.Errorf("only %d connections were closed", requests.Load())
	}
}

func TestMembersAreSeenWithTheirPartitions(t *testing.T) {
	k := harness.NewKafka(t)
	k.CreateTopic("in", 4)
	if members := k.Members("group"); len(members) != 0 {
		t.Fatalf("a new group has the members %v", members)
	}
	k.NewClient(kgo.ClientID("only"), kgo.ConsumerGroup(k.Name("group")), kgo.ConsumeTopics(k.Name("in")))

	member := k.WaitBalanced("group", "in", 1)[0]
	if member.ClientID != "only" || !slices.Equal(member.Partitions["in"], []int32{0, 1, 2, 3}) {
		t.Errorf("the member is %+v", member)
	}
}

func TestAProcessReportsItsOutputAndExitCode(t *testing.T) {
	headwater := harness.Build(t, "./cmd/headwater")
	addr := harness.FreeAddr(t)
	first := harness.Start(t, headwater, nil, "broker", "--listen", addr)
	first.WaitOutput("listening on " + addr)

	second := harness.Start(t, headwater, nil, "broker", "--listen", addr)
	if code := second.Wait(); code != 1 || !strings.Contains(second.Output(), "address already in use") {
		t.Errorf("a second broker on the port exited with %d: %s", code, second.Output())
	}
	first.Stop()
}
