package shadow_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/handlers/kongo"
	"github.com/headwater/headwater/handlers/kongo/reference"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

// changedKongo goes wrong for the readings whose ids say so.
type changedKongo struct {
	*kongo.Checker
	violations listener.Output[kongo.Violation]
}

func (c changedKongo) Sense(ctx context.Context, r kongo.Keyed[kongo.Reading]) (err error) {
	switch fault, _, _ := strings.Cut(r.Event.ID, "-"); fault {
	case "lost":
		return nil
	case "moved":
		r.Event.Time = kongo.At(time.Unix(0, 0).UTC())
	case "loud":
		err = c.violations.Emit(ctx, r.Key, kongo.Violation{Event: r.Event.ID, Rule: "noise"}, listener.Type("violation.noise"))
	case "refused":
		return listener.Permanent(errors.New("refused"))
	}
	return errors.Join(err, c.Checker.Sense(ctx, r))
}

func init() {
	builds["kongo"] = kongo.Module
	builds["changed kongo"] = listener.For(
		func(location state.Value[kongo.Location], goods state.Map[kongo.Tag, kongo.Goods], violations listener.Output[kongo.Violation]) changedKongo {
			return changedKongo{kongo.NewChecker(location, goods, violations), violations}
		},
		listener.Group(kongo.Group), listener.Topics(kongo.EventsTopic), listener.Emits[kongo.Violation](kongo.ViolationsTopic),
		state.Keep[kongo.Location]("location"), state.KeepMap[kongo.Tag, kongo.Goods]("goods"),
		listener.On(kongo.TypeRegister, changedKongo.Register), listener.On(kongo.TypeLoad, changedKongo.Load),
		listener.On(kongo.TypeUnload, changedKongo.Unload), listener.On(kongo.TypeReading, changedKongo.Sense))
}

const warehouses = 12

func event(kind, id string, n int, rest string) *kgo.Record {
	location, at := fmt.Sprint("w", n%warehouses), time.Unix(1_800_000_000+int64(n), 0).UTC().Format(time.RFC3339)
	return harness.Record(location, fmt.Sprintf(`{"id":"%s-%d","location":%q,"time":%q,%s}`, id, n, location, at, rest), "event-type", kind)
}

// warm is a reading that finds all of its warehouse's goods too warm, so its one violation shows the state.
func warm(id string, n int) *kgo.Record {
	return event(kongo.TypeReading, id, n, `"metric":"temp","value":30`)
}

func loaded(n int) *kgo.Record {
	return event(kongo.TypeLoad, "load", n, fmt.Sprintf(`"goods":{"tag":"g%d","weight_kg":1,"categories":[],"temperature":"cold"}`, n))
}

// load keeps calling send with rising numbers until stop. busy returns once it has gone on for a while.
func (s *scene) load(send func(n int)) (busy, stop func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	var sending sync.WaitGroup
	var sent atomic.Int64
	sending.Go(func() {
		for tick := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-tick {
			send(int(sent.Add(1)))
		}
	})
	stop = func() { cancel(); sending.Wait() }
	s.t.Cleanup(stop)
	return func() {
		before := sent.Load()
		harness.Eventually(s.t, "more records", func() bool { return sent.Load() > before+25 })
	}, stop
}

// productions lists all that is not a shadow's: each topic's ends, and each group's commits.
func (s *scene) productions() string {
	s.t.Helper()
	ours := func(name string) bool {
		return strings.HasPrefix(name, s.Prefix) && !strings.Contains(name, "__shadow.")
	}
	topics, err := s.Admin.ListTopics(s.t.Context())
	must(s.t, err)
	groups, err := s.Admin.ListGroups(s.t.Context())
	must(s.t, err)
	var lines []string
	for _, topic := range slices.DeleteFunc(topics.Names(), func(name string) bool { return !ours(name) }) {
		lines = append(lines, fmt.Sprint(topic, s.Spans(strings.TrimPrefix(topic, s.Prefix))))
	}
	for _, group := range slices.DeleteFunc(groups.Groups(), func(name string) bool { return !ours(name) }) {
		commits, err := s.Admin.FetchOffsets(s.t.Context(), group)
		must(s.t, err)
		lines = append(lines, fmt.Sprint(group, commits.Sorted()))
	}
	return strings.Join(lines, "\n")
}

func TestShadowsOfKongoShowExactlyWhatWasPlantedUnderLoadAndKills(t *testing.T) {
	s := newScene(t)
	s.CreateTopic(kongo.EventsTopic, 3)
	for n := range warehouses {
		s.Produce(kongo.EventsTopic, event(kongo.TypeRegister, "register", n, `"kind":"warehouse"`), loaded(n))
	}
	production := []*harness.Replica{s.start("kongo"), s.start("kongo")}
	busy, stop := s.load(func(n int) {
		s.Produce(kongo.EventsTopic, loaded(100+n), event(kongo.TypeUnload, "unload", 100+n, fmt.Sprintf(`"tag":"g%d"`, 100+n-2*warehouses)), warm("plain", 3*n), warm("plain", 3*n+1), warm("plain", 3*n+2))
	})
	s.ReadAtLeast(kongo.ViolationsTopic, 100)

	interrupted := s.start("kongo", as("same"))
	interrupted.WaitOutput("copying production's state")
	interrupted.Kill()
	same := s.start("kongo", as("same"))
	changed := []*harness.Replica{s.start("changed kongo", as("v2")), s.start("changed kongo", as("v2"))}
	for _, r := range append(changed, same) {
		r.WaitReady()
	}
	const planted = 20
	for n := range planted {
		s.Produce(kongo.EventsTopic, warm("lost", 10_000+n), warm("moved", 20_000+n), warm("loud", 30_000+n), warm("refused", 40_000+n))
		if n == planted/2 {
			production[0].Kill()
			changed[0].Kill()
			same.Kill()
			same = s.start("kongo", as("same"))
			busy()
		}
	}

	t.Log("both sides run on while they are compared")
	unchanged := s.compare(0, "same")
	equal(t, "topics with records", len(unchanged), 1)
	equal(t, "the unchanged build has the same as production", unchanged[kongo.ViolationsTopic].Same > 4*planted, true)
	found := s.compare(3, "v2")
	equal(t, "violations", found[kongo.ViolationsTopic], counts{Same: max(1, found[kongo.ViolationsTopic].Same), Different: planted, Missing: 2 * planted, Extra: planted})
	equal(t, "dead letters", found[kongo.EventsTopic+"-dlt"], counts{Extra: planted})
	stop()
	shown, _ := s.headwater(3, "shadow", "compare", "v2", "--settle", "1s", "--show", "100", "--topic", kongo.ViolationsTopic)
	equal(t, "records that differ in their time", strings.Count(shown, `-> "1970-01-01T00:00:00Z"`), planted)
	equal(t, "paths that differ", strings.Count(shown, " -> "), planted)
	contains(t, shown, "different in kongo.violations: key", "$.time: ", `$.event: "lost-10000"`, `$.rule: "noise"`)
	equal(t, "different records if their time is ignored", s.compare(3, "v2", "--ignore", "$.time")[kongo.ViolationsTopic].Different, 0)

	t.Log("production has what it would have alone, and nothing of it changes while only shadows run")
	s.WaitCaughtUp(kongo.Group, kongo.EventsTopic)
	production[1].Stop()
	var pass reference.Pass
	for _, r := range s.Read(kongo.EventsTopic) {
		pass.Apply(harness.Header(r, "event-type"), r.Key, r.Value)
	}
	equal(t, "production's violations", len(s.Read(kongo.ViolationsTopic)), len(pass.Violations))
	equal(t, "production's dead letters", len(s.Read(kongo.EventsTopic+"-dlt")), 0)
	s.Produce(kongo.EventsTopic, loaded(99), warm("refused", 0), warm("plain", 0))
	before := s.productions()
	late := s.start("changed kongo", as("late"))
	for _, name := range []string{"same", "v2", "late"} {
		s.WaitCaughtUp("__shadow."+name+"."+kongo.Group, kongo.EventsTopic)
	}
	_, refusal := s.headwater(1, "shadow", "compare", "late", "--wait", "1ms", "--settle", "0s")
	contains(t, refusal, "production is still behind in group kongo")
	_, refusal = s.headwater(1, "shadow", "remove", "late", "--yes")
	contains(t, refusal, "shadow late is running")
	for _, r := range []*harness.Replica{same, changed[1], late} {
		r.Stop()
	}
	listed, _ := s.headwater(0, "shadow", "list")
	contains(t, listed, "late 4", "same 4", "v2 4")
	for _, name := range []string{"same", "v2", "late"} {
		s.headwater(0, "shadow", "remove", name, "--yes")
		again, _ := s.headwater(0, "shadow", "remove", name)
		contains(t, again, "Nothing is left")
	}
	equal(t, "production's topics and groups", s.productions(), before)
}
