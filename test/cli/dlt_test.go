package cli_test

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

const notes = "orders-dlt-replays-changelog"

// letter is a dead letter from partition 1 of orders.
func (s scene) letter(group, cause, message, key string) *kgo.Record {
	return harness.Record(key, "value of "+key, "event-type", "placed",
		"kafka_dlt-original-topic", s.Name("orders"), "kafka_dlt-original-partition", string(binary.BigEndian.AppendUint32(nil, 1)),
		"kafka_dlt-original-timestamp", string(binary.BigEndian.AppendUint64(nil, 1234)),
		"kafka_dlt-original-consumer-group", s.Name(group), "kafka_dlt-exception-fqcn", "headwater."+cause, "kafka_dlt-exception-message", message)
}

func newDeadLetterScene(t *testing.T) scene {
	s := newScene(t)
	s.CreateTopic("orders", 2)
	s.CreateTopic("orders-dlt", 1)
	return s
}

func TestDeadLettersAreListedByCauseAndReplayedBySelection(t *testing.T) {
	s := newDeadLetterScene(t)
	s.Produce("orders-dlt",
		s.letter("billing", "Permanent", "order o17 has no rate", "a"), s.letter("billing", "Permanent", "order o18 has no rate", "b"),
		s.letter("billing", "Undecodable", "not JSON"+styled, "c"), s.letter("audit", "Timeout", "too slow", "d"), harness.Record("e", "bare"))

	list, shown := s.ok("dlt", "list", "orders"), s.ok("dlt", "show", "orders-dlt", "0:2")
	contains(t, list, "billing headwater.Permanent 2 0", "0:1 order o18 has no rate", "billing headwater.Undecodable 1 0", "audit headwater.Timeout 1 0")
	contains(t, shown, "Origin orders 1:0", "Replayed no", "Header event-type=placed Value value of c")
	isPlain(t, list+shown)

	s.refuses(2, "say which", "dlt", "replay", "orders")
	s.refuses(1, `one of ["audit" "billing"]`, "dlt", "replay", "orders", "--all")
	s.refuses(1, "no dead letter 0:9", "dlt", "replay", "orders", "0:0", "0:9")
	contains(t, s.ok("dlt", "replay", "orders", "--group", "billing", "--dry-run"), "would replay 3")
	contains(t, s.ok("dlt", "replay", "orders", "--until", "1h"), "Nothing to replay")
	contains(t, s.ok("dlt", "replay", "orders", "--key", "e"), "Left out 1 without a group")
	equal(t, "records so far", len(s.Read("orders")), 0)

	contains(t, s.ok("dlt", "replay", "orders", "0:1"), "Replayed 1 dead letter to orders for group billing.")
	contains(t, s.ok("dlt", "list", "orders", "--message", "no rate", "--json"), `"pending":1,"replayed":1`)
	contains(t, s.ok("dlt", "replay", "orders", "--cause", "permanent", "--json"), `"replayed":1,"already_replayed":1`)
	contains(t, s.ok("dlt", "show", "orders", "--key", "a", "--json"), `"id":"0:0"`, `"replayed_at":"2`)
	var want []string
	for _, r := range []struct{ key, id string }{{"b", "0:1"}, {"a", "0:0"}} {
		want = append(want, fmt.Sprintf("`%s` `value of %[1]s` event-type=`placed` headwater-for-group=`%s` headwater-replay-of=`%s` headwater-first-timestamp=`1234`", r.key, s.Name("billing"), r.id))
	}
	if diff := cmp.Diff(want, brief(s.Read("orders"))); diff != "" {
		t.Error(diff)
	}
	equal(t, "the end of the other partition", s.Spans("orders")[0].End, 0)
	contains(t, s.ok("dlt", "replay", "orders", "0:4", "--group", "audit"), "Replayed 1 dead letter to orders for group audit.")
}

func TestNotesOfVersionOneAreHonouredAndOthersStopAReplay(t *testing.T) {
	s := newDeadLetterScene(t)
	s.CreateTopic(notes, 1, "cleanup.policy=compact")
	done, recreated := s.letter("billing", "Permanent", "", "a"), s.letter("billing", "Permanent", "", "b")
	s.Produce("orders-dlt", done, recreated)
	const note = `{"group":"billing","replayed_at":"2026-03-01T08:00:00Z"}`
	s.Produce(notes, harness.Record(fmt.Sprint("1/0/0/", done.Timestamp.UnixMilli()), note), harness.Record("1/0/1/1772352000000", note))
	contains(t, s.ok("dlt", "list", "orders", "--json"), `"pending":1,"replayed":1`)

	s.Produce(notes, harness.Record("2/0/1", note))
	s.refuses(1, "use a newer headwater", "dlt", "replay", "orders", "--all")
	equal(t, "records", len(s.Read("orders")), 0)
}

func TestReplayReachesOnlyTheGroupInWhichItFailed(t *testing.T) {
	s := newScene(t)
	s.CreateTopic(probe.In, 1)
	s.Produce(probe.In, harness.Record("bad", `{"reject":true}`))
	s.startProbe(probe.AtLeastOnce)
	s.ReadAtLeast("in-dlt", 1)
	s.Produce("in-dlt", s.letter("audit", "Timeout", "", "not JSON, so the probe would fail on it"))

	s.ok("dlt", "replay", probe.In, "--group", "audit")
	s.ok("dlt", "replay", probe.In, "--group", probe.Group)
	s.WaitCaughtUp(probe.Group, probe.In)

	// Nothing was fixed, so the probe's record has failed again, as a new letter.
	list := s.ok("dlt", "list", probe.In)
	contains(t, list, "probe headwater.Permanent 1 1", "audit headwater.Timeout 0 1")
	equal(t, "lines", strings.Count(list, "\n"), 3)
}

func TestReplayWritesEachLetterOnceHoweverItIsInterruptedOrRepeated(t *testing.T) {
	const count = 8000
	s := newDeadLetterScene(t)
	letters := make([]*kgo.Record, count)
	for i := range letters {
		letters[i] = s.letter("billing", "Permanent", "", strconv.Itoa(i))
	}
	s.Produce("orders-dlt", letters...)
	replay := []string{"dlt", "replay", "orders", "--all", "--timeout", harness.Patience.String()}

	// frozenMidway returns a run that has written records and not committed them.
	// It runs only in moments, so that it cannot finish unseen.
	frozenMidway := func() *harness.Process {
		before, run := s.Spans("orders")[1].End, s.start(replay...)
		for ; ; run.Thaw() {
			_, err := s.Admin.ListEndOffsets(t.Context(), s.Name("orders"))
			check(t, err)
			run.Freeze()
			stable, err := s.Admin.ListCommittedOffsets(t.Context(), s.Name("orders"))
			check(t, err)
			if open := stable[s.Name("orders")][1].Offset; open >= before && open < s.Spans("orders")[1].End {
				return run
			}
		}
	}
	frozenMidway().Kill()

	interrupted := frozenMidway()
	interrupted.Signal(syscall.SIGINT)
	interrupted.Thaw()
	equal(t, "the exit code after Ctrl-C", interrupted.Wait(), 130)
	contains(t, interrupted.Output(), "run it again")

	// Three at once: one that has stalled, and two that start together.
	stalled, first, second := frozenMidway(), s.start(replay...), s.start(replay...)
	first.Wait()
	second.Wait()
	stalled.Thaw()
	equal(t, "the exit code of a run that was overtaken", stalled.Wait(), 1)
	contains(t, stalled.Output(), "another run has taken over")

	s.ok(replay...)
	contains(t, s.ok(replay...), "Nothing to replay", fmt.Sprint("Left out ", count))
	replayed := s.Read("orders")
	equal(t, "records", len(replayed), count)
	for i, r := range replayed {
		if string(r.Key) != strconv.Itoa(i) {
			t.Fatalf("record %d is letter %s", i, r.Key)
		}
	}
}
