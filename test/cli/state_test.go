package cli_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

// runProbe returns the count of each result so far.
func (s scene) runProbe(mode probe.Mode) (counts []int) {
	s.t.Helper()
	replica := s.startProbe(mode)
	s.WaitCaughtUp(probe.Group, probe.In)
	replica.Stop()
	equal(s.t, "a warning about the state", strings.Contains(replica.Output(), "not moved with it"), false)
	for _, r := range s.Read(probe.Out) {
		var result probe.Result
		check(s.t, json.Unmarshal(r.Value, &result))
		counts = append(counts, result.Count)
	}
	slices.Sort(counts)
	return counts
}

func TestStateListsKeysAndPrintsTheirValues(t *testing.T) {
	s := newScene(t)
	s.CreateTopic(probe.In, 2)
	s.Produce(probe.In, append(keyed(5, 2), harness.Record("a,\x1b[31m", `{}`))...)
	s.runProbe(probe.Stateful)
	listed := s.ok("state", "list", probe.Group)
	contains(t, listed, "KEY PARTITION STATE ENTRIES", "k0", "k1", "count 1")
	equal(t, "an escape code reaches the terminal", strings.Contains(listed, "\x1b"), false)
	equal(t, "keys with a prefix", strings.Count(s.ok("state", "list", probe.Group, "--prefix", "k", "--json"), "\n"), 2)
	contains(t, s.ok("state", "get", probe.Group, "k0", "k1"), "k0 count 3", "k1 count 2")
	contains(t, s.ok("state", "get", probe.Group, "a,\x1b[31m", "--json"), `"state":"count","value":1`)
	s.refuses(1, `key "k2" has no state`, "state", "get", probe.Group, "k2")
	s.refuses(1, `no state named ["cuont"]`, "state", "get", probe.Group, "k0", "--state", "cuont")
	equal(t, "the default command", s.ok("state", probe.Group), listed)
	s.refuses(1, "has no state", "state", "list", "prob")
}

func TestStateFollowsItsKeysToMorePartitionsAlsoAfterAnInterruption(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t, harness.Private())
	s := scene{shell{t: t, env: k.Env()}, k}
	const keys = 40
	s.CreateTopic(probe.In, 3)
	s.Produce(probe.In, keyed(keys, keys)...)
	s.runProbe(probe.Stateful)
	s.Produce(probe.In, keyed(keys, keys)...)
	s.refuses(1, "Let the service catch up", "state", "repartition", probe.Group, "--partitions", "5")
	s.runProbe(probe.Stateful)
	s.refuses(1, "give the producers' --partitioner", "state", "repartition", probe.Group, "--partitions", "5", "--partitioner", "crc32")
	s.refuses(1, "with at least the most", "state", "repartition", probe.Group, "--partitions", "2")
	contains(t, s.ok("state", "repartition", probe.Group, "--partitions", "5", "--dry-run"), "would go from 3 to 5")
	equal(t, "partitions after the refusals", len(s.Spans(probe.In)), 3)

	if !harness.Apache() {
		killAtThirdTransaction(s.Fake(), s, "state", "repartition", probe.Group, "--partitions", "5")
		replica := s.startProbe(probe.Stateful)
		equal(t, "the exit code on half-moved state", replica.Wait(), 1)
		contains(t, replica.Output(), "run `headwater state repartition "+probe.Group+"` again")
		harness.Eventually(t, "the group to be empty", func() bool { return len(s.Members(probe.Group)) == 0 })
	}
	contains(t, s.ok("state", "repartition", probe.Group, "--partitions", "5"), "went from 3 to 5")
	contains(t, s.ok("state", "repartition", probe.Group), "has 5 partitions")

	// A new client knows of the new partitions.
	var lines strings.Builder
	for i := range keys {
		fmt.Fprintf(&lines, `{"key":"k%d","value":{}}`+"\n", i)
	}
	s.typing(lines.String()).ok("send", probe.In, "--file", "-")
	equal(t, "each key's last count", fmt.Sprint(s.runProbe(probe.Stateful)[2*keys:]), fmt.Sprint(slices.Repeat([]int{3}, keys)))
}

func killAtThirdTransaction(broker *kfake.Cluster, s scene, args ...string) {
	reached, seen := make(chan struct{}), 0
	broker.ControlKey(kmsg.EndTxn.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if seen++; seen == 3 {
			close(reached)
		}
		return nil, nil, seen == 3
	})
	command := s.start(args...)
	harness.Eventually(s.t, "the third transaction", func() bool {
		select {
		case <-reached:
			return true
		default:
			return false
		}
	})
	command.Kill()
}

func TestARebuildOfAJoinEmitsOnlyWhatHadNotBeenEmitted(t *testing.T) {
	s := newScene(t)
	const group = "orders-fulfil"
	s.CreateTopic("orders", 2)
	s.CreateTopic("payments", 2)
	place := func(id string, paid bool) {
		s.Produce("orders", harness.Record(id, fmt.Sprintf(`{"id":%q,"total":5}`, id), "event-type", "order.placed"))
		if paid {
			s.Produce("payments", harness.Record(id, `{"amount":5}`, "event-type", "payment.received"))
		}
	}
	run := func(outcomes int) {
		replica := s.StartReplica(harness.Build(t, "./cmd/orders"), map[string]string{"PAYMENT_TIMEOUT": "2s"}, "fulfil")
		harness.Eventually(t, "every order to be settled", func() bool {
			got := s.exec(tool(t), "state", "get", group, "paid", "unpaid", "later-paid", "later-unpaid").stdout
			return strings.Count(got, `"status":"paid"`)+strings.Count(got, `"status":"timed_out"`) == outcomes
		})
		equal(t, "a partition has no owner", strings.Contains(s.ok("lag", group, "--json"), `"owner":null`), false)
		replica.Stop()
		equal(t, "outcomes", len(s.Read("orders.outcomes")), outcomes)
	}
	place("paid", true)
	place("unpaid", false)
	run(2)
	place("later-paid", true)
	place("later-unpaid", false)
	s.refuses(1, "goes with --reset-state", "seek", group, "--to", "earliest", "--no-emit")
	for range 2 {
		// The second must not take the first's commits for how far the service had come.
		s.ok("seek", group, "--to", "earliest", "--reset-state", "--no-emit")
	}
	run(4)
}
