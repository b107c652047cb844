package triangle

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/devkit/inspect"
	"github.com/headwater/headwater/internal/testkit/harness"
)

// sparse returns one position a minute of each vertex named, so that hours are few records.
func sparse(vertices string, from, through int) (records []*kgo.Record) {
	at := map[rune]string{'A': `"x":0,"y":0`, 'B': `"x":4,"y":0`, 'C': `"x":0,"y":3`}
	for minute := from; minute <= through; minute++ {
		for _, v := range vertices {
			when := dawn.Add(time.Duration(minute) * time.Minute).Format(time.RFC3339)
			records = append(records, harness.Record("t/"+string(v), fmt.Sprintf(`{"triangle":"t","vertex":"%c","time":%q,%s}`, v, when, at[v])))
		}
	}
	return records
}

// statuses returns each triangle as its minute, status and missing vertices.
func (s *site) statuses() (all []string) {
	s.t.Helper()
	s.settle()
	for _, r := range decode[result](s.t, s.Read(trianglesTopic)) {
		all = append(all, fmt.Sprint(r.Start.Sub(dawn).Minutes(), " ", r.Status, r.Missing))
	}
	return all
}

// storedWindows returns the start of each window that a new owner would restore.
func (s *site) storedWindows(group, store string) (starts []string) {
	s.t.Helper()
	live := map[string]bool{}
	for _, r := range s.Read(group + "-changelog") {
		live[string(r.Key)] = r.Value != nil
	}
	for key, kept := range live {
		if start := key[strings.LastIndex(key, "/")+1:]; kept && start != "" && strings.HasPrefix(key, "1/"+store+"/") {
			starts = append(starts, start[len("2024-05-04T"):len("2024-05-04T15:04")])
		}
	}
	slices.Sort(starts)
	return starts
}

func TestMinuteWithoutAVertexIsIncompleteAfterThreeHoursAndTheVertexThenLate(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	replica := s.startReplica().WaitReady()
	// A minute's position is smoothed when the next comes, so C's last is that of minute 0.
	s.Produce(positionsTopic, slices.Concat(sparse("ABC", 0, 1), sparse("AB", 2, 182))...)
	requireSame(t, "triangles", []string{"0 complete[]"}, s.statuses())

	s.Produce(positionsTopic, sparse("AB", 183, 183)...)
	requireSame(t, "triangles", []string{"0 complete[]", "1 incomplete[C]"}, s.statuses())
	s.requireNoDeadLetters()

	s.Produce(positionsTopic, sparse("C", 2, 4)...)
	requireSame(t, "triangles", []string{"0 complete[]", "1 incomplete[C]", "2 complete[]"}, s.statuses())
	if letters := s.Read(joinerTopic + "-dlt"); len(letters) != 1 || !strings.Contains(string(letters[0].Value), `"vertex":"C","start":"2024-05-04T00:01:00Z"`) {
		t.Errorf("%d dead letters, want C's of minute 1", len(letters))
	}
	if n := replica.Metric("headwater_records_late_total"); n != 1 {
		t.Errorf("%v records are counted as late, want 1", n)
	}
}

func TestTwelveHourBacklogKeepsItsVerticesTogetherAndLeavesThreeHoursOfWindows(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	// Each vertex has a partition of its own.
	s.CreateTopic(positionsTopic, 12)
	s.Produce(positionsTopic, sparse("ABC", 0, 12*60+1)...)
	s.startReplica()

	var want, kept []string
	for minute := range 12 * 60 {
		want = append(want, fmt.Sprint(minute, " complete[]"))
	}
	requireSame(t, "triangles", want, s.statuses())
	s.requireNoDeadLetters()
	if busy := slices.DeleteFunc(slices.Collect(maps.Values(s.Spans(positionsTopic))), func(span inspect.Span) bool { return span.End == 0 }); len(busy) != 3 {
		t.Errorf("the vertices are in %d partitions", len(busy))
	}

	for minute := 9 * 60; minute <= 12*60; minute++ {
		kept = append(kept, fmt.Sprintf("%02d:%02d", minute/60, minute%60))
	}
	requireSame(t, "windows of the joiner", kept, s.storedWindows(joiner, "minutes"))
	requireSame(t, "windows of the smoother", []string{"12:01", "12:01", "12:01"}, s.storedWindows(smoother, "sums"))
}
