package cli_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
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

func TestATrialReplaysTheOldestAndADismissalSparesTheRest(t *testing.T) {
	s := newDeadLetterScene(t)
	for _, key := range []string{"a", "b,c", "d", "e", "f"} {
		s.Produce("orders-dlt", s.letter("billing", "Permanent", "", key))
	}
	replayed := func() (keys string) {
		for _, r := range s.Read("orders") {
			keys += string(r.Key) + " "
		}
		return keys
	}
	contains(t, s.ok("dlt", "replay", "orders", "--key", "a", "--key", "e"), "Replayed 2")
	contains(t, s.ok("dlt", "replay", "orders", "--all", "--limit", "1"), "Replayed 1", "Left out 2 beyond --limit")
	equal(t, "keys", replayed(), "a e b,c ")
	equal(t, "lines for two keys", strings.Count(s.ok("tail", "orders", "--no-follow", "--key", "a", "--key", "b,c"), "\n"), 2)

	s.refuses(1, "the count to confirm is 2, not 3", "dlt", "dismiss", "orders", "--all", "--count", "3")
	contains(t, s.ok("dlt", "dismiss", "orders", "--all", "--count", "2"), "Dismissed 2")
	contains(t, s.ok("dlt", "list", "orders", "--json"), `"pending":0,"replayed":3,"dismissed":2`)
	contains(t, s.ok("dlt", "replay", "orders", "--all"), "Nothing to replay", "Left out 2 dismissed before")
	contains(t, s.ok("dlt", "replay", "orders", "--key", "f", "--dismissed"), "Replayed 1")
	equal(t, "keys", replayed(), "a e b,c f ")
}

func TestWhatADeadLetterHandlerFailedGoesBackToIt(t *testing.T) {
	s := newScene(t)
	s.CreateTopic("orders", 1)
	var mended atomic.Bool
	causes := make(chan string, 1)
	type service struct{}
	module := listener.For(func() service { return service{} }, listener.Group("billing"), listener.Topics("orders"),
		listener.OnEvery(func(service, context.Context, string) error { return listener.Permanent(errors.New("no rate")) }),
		listener.OnDeadLetter(func(_ service, _ context.Context, l listener.Record) error {
			if !mended.Load() {
				return listener.Permanent(errors.New("no pager"))
			}
			causes <- l.Failure().Message
			return nil
		}))
	var running sync.WaitGroup
	running.Go(func() {
		t.Log(app.RunContext(t.Context(), app.Env(s.with("HTTP_ADDR", "off", "LOG_LEVEL", "fatal", "KAFKA_PARTITIONS", "1").env), module))
	})
	t.Cleanup(running.Wait)
	s.Produce("orders", harness.Record("a", "x"))
	s.ReadAtLeast("orders-dlt-dlt", 1)
	contains(t, s.ok("dlt", "list", "orders-dlt-dlt"), "no pager")

	mended.Store(true)
	contains(t, s.ok("dlt", "replay", "orders-dlt-dlt", "--all"), "Replayed 1 dead letter to orders-dlt")
	harness.Eventually(t, "the handler's second call", func() bool { return len(causes) > 0 })
	contains(t, <-causes, "no rate")
	// The copy in orders-dlt is no second failure.
	contains(t, s.ok("dlt", "list", "orders", "--json"), `"pending":1,"replayed":0`)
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
