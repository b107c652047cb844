package cli_test

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

func TestDoctorIsQuietOnAHealthyGroup(t *testing.T) {
	s := newScene(t)
	s.CreateTopic(probe.In, 4)
	s.Produce(probe.In, keyed(600, 100)...)
	s.startProbe(probe.Stateful)
	s.startProbe(probe.Stateful)
	s.WaitBalanced(probe.Group, probe.In, 2)

	equal(t, "the report", s.ok("doctor", probe.Group), "probe: 0 findings, with 2 replicas, 4 partitions and 600 records read.\n")
}

func TestDoctorFindsEachPlantedMistakeAndNoOther(t *testing.T) {
	t.Parallel()
	aged := func(s scene, age time.Duration) {
		records := keyed(10, 10)
		records[1].Timestamp = time.Now().Add(-age)
		s.ProduceTo("in", 0, records...)
		s.SetCommit("g", "in", 0, 1, "")
	}
	for name, c := range map[string]struct {
		partitions      int
		config          string
		plant           func(scene)
		check, evidence string
	}{
		"a few records": {plant: func(s scene) { s.Produce("in", keyed(9, 1)...) }},
		"a young lag":   {config: "retention.ms=3600000", plant: func(s scene) { aged(s, 10*time.Minute) }},
		"more replicas than partitions": {partitions: 1, check: "idle-replicas", evidence: "2 replicas share 1 partition", plant: func(s scene) {
			s.join("g", "in", "pod-1")
			s.join("g", "in", "pod-2")
			s.WaitBalanced("g", "in", 2)
		}},
		"few keys": {check: "few-keys", evidence: "40 keys for 4 partitions", plant: func(s scene) { s.Produce("in", keyed(800, 40)...) }},
		"an empty partition": {check: "empty-partitions", evidence: "[3]", plant: func(s scene) {
			for p, records := range slices.Collect(slices.Chunk(keyed(300, 300), 100)) {
				s.ProduceTo("in", int32(p), records...)
			}
		}},
		"a hot partition": {check: "hot-partition", evidence: "partition 2 has 70%", plant: func(s scene) {
			for p, records := range slices.Collect(slices.Chunk(keyed(1000, 1000), 100)) {
				s.ProduceTo("in", []int32{0, 1, 3, 2}[min(p, 3)], records...)
			}
		}},
		"a hot key": {check: "hot-key", evidence: `key "k0" has 27%`, plant: func(s scene) {
			s.Produce("in", slices.Concat(keyed(800, 800), keyed(300, 1))...)
		}},
		"a key on two partitions": {check: "split-key", evidence: `"k0" on [1 3]`, plant: func(s scene) {
			s.ProduceTo("in", 1, keyed(1, 1)...)
			s.ProduceTo("in", 3, keyed(1, 1)...)
		}},
		"an old lag": {config: "retention.ms=3600000", check: "lag-near-retention", evidence: "offset 1 of partition 0", plant: func(s scene) { aged(s, 50*time.Minute) }},
		"a large lag": {config: "retention.bytes=20000", check: "lag-near-retention", evidence: "retention.bytes is 20000", plant: func(s scene) {
			noise := make([]byte, 18000)
			_, _ = rand.Read(noise)
			s.ProduceTo("in", 0, harness.Record("k", string(noise)))
		}},
		"a lag past retention": {check: "lag-near-retention", evidence: "deleted 4 unread records", plant: func(s scene) {
			aged(s, 0)
			var before kadm.Offsets
			before.AddOffset(s.Name("in"), 0, 5, -1)
			_, err := s.Admin.DeleteRecords(s.t.Context(), before)
			check(s.t, err)
		}},
		"a misspelt topic": {check: "misspelt-topic", evidence: "but IN has", plant: func(s scene) {
			s.CreateTopic("IN", 1)
			s.Produce("IN", keyed(1, 1)...)
		}},
		"two quiet topics of nearly one name": {plant: func(s scene) { s.CreateTopic("IN", 1) }},
		"a changelog with retention": {check: "changelog-not-compacted", evidence: "compact,delete", plant: func(s scene) {
			s.CreateTopic("g-changelog", 4, "cleanup.policy=compact,delete")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.CreateTopic("in", cmp.Or(c.partitions, 4), strings.Fields(c.config)...)
			s.SetCommit("g", "in", 0, 0, "")
			c.plant(s)
			if c.check == "" {
				contains(t, s.ok("doctor", "g"), "0 findings", "Skipped")
				return
			}
			output := s.exits(3, "doctor", "g", "--json").stdout
			found := decode[struct {
				Findings []struct{ Check, Evidence, Remedy string }
			}](t, output)[0].Findings
			if len(found) != 1 || found[0].Check != c.check || !strings.Contains(found[0].Evidence, c.evidence) || found[0].Remedy == "" {
				t.Errorf("want only %s, with %q: %s", c.check, c.evidence, output)
			}
		})
	}
}
