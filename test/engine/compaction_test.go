package engine_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

func TestStateIsTrueAfterItsDeletionsHaveBeenCompactedAway(t *testing.T) {
	if !harness.Apache() {
		t.Skip("needs Apache Kafka's log cleaner")
	}
	t.Parallel()
	a := &archive{newScene(t, probe.Archive, 1, harness.ApacheProperties("log.cleaner.backoff.ms=200")), map[string]string{}}
	a.CreateTopic(changelog, 1, "cleanup.policy=compact", "segment.ms=100", "min.cleanable.dirty.ratio=0.001", "delete.retention.ms=500")
	a.put(100)
	a.runIn(0)

	other := a.start(env{"STATE_DIR": a.stateDir(1)})
	for i := 50; i < 100; i++ {
		key := fmt.Sprint("key", i)
		a.texts[key] = ""
		a.send(harness.Record(key, "", "event-type", "delete"))
	}
	a.waitCaughtUp()
	harness.Eventually(t, "the values and their tombstones to be compacted away", func() bool {
		// Only a write rolls a segment.
		a.put(1)
		return !slices.ContainsFunc(a.Read(changelog), func(r *kgo.Record) bool { return r.Value == nil || bytes.Contains(r.Key, []byte("key99")) })
	})
	a.waitCaughtUp()
	other.Stop()

	// The first directory still has the texts that were deleted.
	if r := a.wantTexts(); r.Metric("headwater_state_directories_opened_total", "start=cold") != 1 {
		t.Error("the directory was not rebuilt")
	}
}
