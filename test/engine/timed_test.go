package engine_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

func (s *scene) timed() bool { return s.mode == probe.Timed || s.mode == probe.OnDisk }

func decodeByKey[T any](s *scene, topic string) map[string][]T {
	s.t.Helper()
	all := map[string][]T{}
	for _, r := range s.Read(topic) {
		var value T
		if err := json.Unmarshal(r.Value, &value); err != nil {
			s.t.Fatal(err)
		}
		all[string(r.Key)] = append(all[string(r.Key)], value)
	}
	return all
}

// wantExactWindows requires each window of each key once, except its last.
func (s *scene) wantExactWindows() {
	s.t.Helper()
	got := decodeByKey[[]int](s, probe.Windows)
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, seqs := range s.sent {
		var want [][]int
		var open []int
		for _, seq := range seqs {
			if open != nil && open[0]/probe.WindowSeqs != seq/probe.WindowSeqs {
				want, open = append(want, open), nil
			}
			open = append(open, seq)
		}
		if diff := cmp.Diff(want, got[key]); diff != "" {
			s.t.Fatalf("windows of key %s (-want +got):\n%s", key, diff)
		}
	}
}

// wantExactTimers requires each timer to have fired once.
func (s *scene) wantExactTimers() {
	s.t.Helper()
	got := decodeByKey[int](s, probe.Timers)
	for _, seqs := range got {
		slices.Sort(seqs)
	}
	s.wantSent("timers", got)
}

// Each key's record would replace its timer, if that had not fired first.
func TestMoreOverdueTimersThanFitInFlightAllFireBeforeTheBacklog(t *testing.T) {
	t.Parallel()
	const keys = 4000
	s := newScene(t, probe.Timed, 1)
	s.CreateTopic(changelog, 1, "cleanup.policy=compact")
	var entries, backlog []*kgo.Record
	for i := range keys {
		key, at := fmt.Sprint(9999-i), "2020-01-01T00:00:00.000000000Z"
		entries = append(entries,
			harness.Record("1/echoes/4:"+key+"/1", `{"id":"1","at":"`+at+`","due":"`+at+`","wall":true,"value":0}`),
			harness.Record("1/@wall/4:"+key+"/"+at+"/echoes/1", `{"handle":true}`),
			harness.Record("1/@time/4:"+key+"/", `{"next_wall":"`+at+`/echoes/1"}`),
			harness.Record("1/@wake/4:"+key+"/", `"`+at+`"`))
		if i < 500 {
			backlog = append(backlog, stray(key, probe.Command{Seq: 1}))
		}
	}
	s.Produce(changelog, entries...)
	s.send(backlog...)
	s.SetCommit(probe.Group, probe.In, 0, 0, "")
	s.start()
	s.ReadAtLeast(probe.Timers, keys+len(backlog))
	for key, fired := range decodeByKey[int](s, probe.Timers) {
		if !slices.Equal(fired, []int{0}) && !slices.Equal(fired, []int{0, 1}) {
			t.Fatalf("the timers of key %s gave %v", key, fired)
		}
	}
}

// These entries are as the first release with windows wrote them, at a moment when it had
// closed a window early and not yet called its handler.
func TestWindowsAndTimersInFormat1AreTakenOverWithNoRecordToWakeThem(t *testing.T) {
	t.Parallel()
	for _, mode := range []probe.Mode{probe.Timed, probe.OnDisk} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			s := newScene(t, mode, 1)
			s.CreateTopic(changelog, 1, "cleanup.policy=compact")
			for line := range strings.Lines(strings.TrimSpace(`
1/seqs/1:a/1970-01-01T00:00:00.000000000Z {"start":"1970-01-01T00:00:00Z","end":"1970-01-01T00:03:20Z","due":"1970-01-01T00:00:09Z","value":[7,9]}
1/seqs/1:a/ "1970-01-01T00:03:20Z"
1/@stream/1:a/1970-01-01T00:00:09.000000000Z/seqs/1970-01-01T00:00:00.000000000Z {"handle":true,"until":"1970-01-01T00:06:40Z"}
1/@time/1:a/ {"stream":"1970-01-01T00:00:09Z","next_stream":"1970-01-01T00:00:09.000000000Z/seqs/1970-01-01T00:00:00.000000000Z"}
1/@wake/1:a/ "0001-01-01T00:00:01Z"
1/dropped/1:b/x {"id":"x","at":"2019-01-01T00:00:00Z","due":"2019-01-01T00:00:00Z","wall":true,"value":1}
1/echoes/1:b/x/y {"id":"x/y","at":"2020-01-01T00:00:00Z","due":"2020-01-01T00:00:00Z","wall":true,"value":5}
1/@wall/1:b/2019-01-01T00:00:00.000000000Z/dropped/x {"handle":true}
1/@wall/1:b/2020-01-01T00:00:00.000000000Z/echoes/x/y {"handle":true}
1/@time/1:b/ {"next_wall":"2019-01-01T00:00:00.000000000Z/dropped/x"}
1/@wake/1:b/ "2019-01-01T00:00:00Z"
`)) {
				key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
				s.Produce(changelog, harness.Record(key, value))
			}
			s.SetCommit(probe.Group, probe.In, 0, 0, "")
			r := s.start()
			window, timer := s.ReadAtLeast(probe.Windows, 1)[0], s.ReadAtLeast(probe.Timers, 1)[0]
			if string(window.Value) != "[7,9]" || string(timer.Value) != "5" {
				t.Errorf("the window is %s and the timer %s", window.Value, timer.Value)
			}
			r.WaitOutput("no longer declared")

			s.send(stray("a", probe.Command{Seq: 8}))
			s.ReadAtLeast(probe.In+"-dlt", 1)
			if n := r.Metric("headwater_records_late_total"); n != 1 {
				t.Errorf("%v records were counted as late, want 1", n)
			}
		})
	}
}
