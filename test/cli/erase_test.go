package cli_test

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

const probeChangelog = probe.Group + "-changelog"

type place struct {
	Topic, Stays string
	Records      int
	Until        time.Time
}

// liveEntries counts a key's in the changelog, the framework's among them.
func (s scene) liveEntries(key string) (n int) {
	live := map[string]bool{}
	for _, r := range s.Read(probeChangelog) {
		live[string(r.Key)] = r.Value != nil && strings.Contains(string(r.Key), ":"+key+"/")
	}
	for _, is := range live {
		if is {
			n++
		}
	}
	return n
}

// nextCount has each key handled once more, and returns how many records each has had by its state.
func (s scene) nextCount(keys ...string) (counts []int) {
	s.t.Helper()
	for _, key := range keys {
		before := len(s.Read(probe.Out))
		s.Produce(probe.In, harness.Record(key, `{"seq":5}`))
		all := s.ReadAtLeast(probe.Out, before+1)
		all = slices.DeleteFunc(all, func(r *kgo.Record) bool { return string(r.Key) != key })
		counts = append(counts, decode[probe.Result](s.t, string(all[len(all)-1].Value))[0].Count)
	}
	return counts
}

func TestErasedKeyIsInNoStateAfterAHandOverOrARestart(t *testing.T) {
	for _, mode := range []probe.Mode{probe.Timed, probe.OnDisk} {
		t.Run(string(mode), func(t *testing.T) {
			s := newScene(t)
			s.CreateTopic(probe.In, 2)
			s.CreateTopic(probeChangelog, 2, "cleanup.policy=compact")
			linked, replicas := s.startLinked(mode, 2)
			// They are in different partitions, so one is erased on the other replica.
			ada, dan := kafka.Partitioners[0].Of([]byte("ada"), 2), "dan"
			for kafka.Partitioners[0].Of([]byte(dan), 2) == ada {
				dan += "n"
			}
			keys := []string{"ada", dan, "kept"}
			s.nextCount(slices.Concat(keys, keys)...)
			s.ProduceTo(probeChangelog, ada, harness.Record("1/retired/3:ada/x", "1"))

			s.refuses(1, "--console or CONSOLE_URL", "state", "erase", probe.Group, "ada", "--yes")
			linked.refuses(1, "add --yes", "state", "erase", probe.Group, "ada")
			contains(t, linked.exits(0, "state", "erase", probe.Group, "ada", "--dry-run").stderr, `"count" "retired" "seqs"`, "gets a max.compaction.lag.ms")
			contains(t, s.exits(3, "doctor", probe.Group).stdout, "changelog-keeps-erased")
			contains(t, s.exits(3, "find", probe.Group, "ada").stdout, "no end: it is compacted, and the key has not been deleted")
			for _, key := range []string{"ada", dan, "ada"} {
				contains(t, linked.ok("state", "erase", probe.Group, key, "--yes", "--json"), `"applied":true`, `"gone_by":`)
				equal(t, "entries of "+key, s.liveEntries(key), 0)
			}
			found := decode[place](t, linked.exits(3, "find", probe.Group, "ada", "--json").stdout)
			for _, topic := range []string{probe.In, probe.Out, probeChangelog} {
				if !slices.ContainsFunc(found, func(p place) bool { return p.Topic == topic && p.Records >= 2 && p.Until.After(time.Now()) }) {
					t.Errorf("%s among %+v", topic, found)
				}
			}
			linked.ok("find", probe.Group, "nobody")

			replicas[0].Stop()
			equal(t, "counts after a hand-over", slices.Equal(s.nextCount(keys...), []int{1, 1, 3}), true)
			replicas[1].Stop()
			contains(t, s.ok("state", "erase", probe.Group, base64.StdEncoding.EncodeToString([]byte(dan)), "--base64", "--yes"), "The key is erased")
			s.StartReplica(harness.Build(t, "./test/probe/main"), replicas[1].Env, string(mode))
			equal(t, "counts after a restart", slices.Equal(s.nextCount(keys...), []int{2, 1, 4}), true)
		})
	}
}

func TestQuietChangelogDropsAnErasedKey(t *testing.T) {
	if !harness.Apache() {
		t.Skip("needs Apache Kafka's log cleaner")
	}
	t.Parallel()
	k := harness.NewKafka(t, harness.ApacheProperties("log.cleaner.backoff.ms=200"))
	s := scene{shell{t: t, env: k.Env()}, k}
	s.CreateTopic(probe.In, 1)
	s.CreateTopic(probeChangelog, 1, "cleanup.policy=compact", "max.compaction.lag.ms=3000", "delete.retention.ms=500")
	linked, _ := s.startLinked(probe.Stateful, 1)
	s.nextCount("ada", "kept")
	linked.ok("state", "erase", probe.Group, "ada", "--yes")
	harness.Eventually(t, "the values and the tombstones to be compacted away", func() bool {
		return !slices.ContainsFunc(s.Read(probeChangelog), func(r *kgo.Record) bool { return bytes.Contains(r.Key, []byte("ada")) })
	})
	equal(t, "entries of another key", s.liveEntries("kept"), 1)
}
