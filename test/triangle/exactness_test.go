package triangle

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/testkit/harness"
)

const (
	minutes = 126
	// end has one more second, whose positions end the last minute.
	end = minutes*time.Minute + time.Second
)

// output is the bytes that must be the same in every run: the triangles, and each
// vertex's smoothed records in their order.
func (s *site) output() (lines []string) {
	s.t.Helper()
	s.settle()
	s.requireNoDeadLetters()
	records := s.Read(smoothedTopic)
	vertices := decode[mean](s.t, records)
	for _, vertex := range []string{"A", "B", "C"} {
		for i, r := range records {
			if vertices[i].Vertex == vertex {
				lines = append(lines, fmt.Sprintf("%s %s", r.Key, r.Value))
			}
		}
	}
	for _, r := range s.Read(trianglesTopic) {
		lines = append(lines, fmt.Sprintf("%s %s %s", r.Key, r.Headers, r.Value))
	}
	return lines
}

func TestOutputIsThePlainComputationsAndTheSameBytesAfter(t *testing.T) {
	t.Parallel()
	calm := newSite(t)
	replica := calm.startReplica().WaitReady()
	calm.replay(0, end)
	want := calm.output()
	calm.requirePlainResult(minutes)
	if n := replica.Metric("triangle_travel_seconds_count") + replica.Metric("triangle_saturation_seconds_count"); n < 16*minutes {
		t.Errorf("the metrics have %v delays, want 16 a minute", n)
	}
	replica.Stop()
	positions := calm.Read(positionsTopic)

	for name, disturb := range map[string]func(*site){
		"SIGKILLs":                       killRepeatedly,
		"TwoReplicasThatHandOver":        shareAndHandOver,
		"ATwoHourBacklog":                buildBacklog,
		"OneMonitorRunningMinutesBehind": func(s *site) { delayMonitorC(s, positions) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			disturb(s)
			requireSame(t, "records", want, s.output())
		})
	}
}

// killRepeatedly kills a replica in the middle of each third, while positions flow.
func killRepeatedly(s *site) {
	replica := s.startReplica().WaitReady()
	for third := range time.Duration(3) {
		from, to := (end * third / 3).Truncate(time.Second), (end * (third + 1) / 3).Truncate(time.Second)
		monitors := s.startMonitors(between(from, to, "--speed=1000")...)
		var committed time.Duration
		harness.Eventually(s.t, "the smoother to get well into the span", func() bool {
			committed = 0
			for _, commit := range s.Commits(smoother, positionsTopic) {
				committed += time.Duration(max(0, commit.At)) * time.Second / 3
			}
			return committed > from+(to-from)/3
		})
		replica.Kill()
		s.t.Logf("killed at %s of the span until %s", committed.Truncate(time.Second), to)
		replica = s.startReplica()
		succeed(s.t, monitors)
		s.settle()
	}
}

// shareAndHandOver runs two replicas throughout, and replaces each while windows are open.
func shareAndHandOver(s *site) {
	replicas := []*harness.Replica{s.startReplica().WaitReady(), s.startReplica()}
	for third := range time.Duration(3) {
		s.WaitBalanced(joiner, joinerTopic, 2)
		s.replay((end * third / 3).Truncate(time.Second), (end * (third + 1) / 3).Truncate(time.Second))
		if third < 2 {
			replicas[third].Stop()
			replicas = append(replicas, s.startReplica())
		}
	}
}

// buildBacklog stops the service with windows of both listeners open.
func buildBacklog(s *site) {
	const stop = 5*time.Minute + 31*time.Second
	replica := s.startReplica().WaitReady()
	s.replay(0, stop)
	s.settle()
	replica.Stop()
	s.replay(stop, end)
	s.startReplica()
}

// delayMonitorC sends C's positions seven minutes after those of A and B.
func delayMonitorC(s *site, positions []*kgo.Record) {
	const behind = 7
	type sending struct {
		at     time.Duration
		record *kgo.Record
	}
	var all []sending
	for i, p := range decode[position](s.t, positions) {
		at := p.Time.Sub(dawn)
		if p.Vertex == "C" {
			at += behind * time.Minute
		}
		all = append(all, sending{at, &kgo.Record{Key: positions[i].Key, Value: positions[i].Value}})
	}
	slices.SortStableFunc(all, func(a, b sending) int { return cmp.Compare(a.at, b.at) })
	var together, rest []*kgo.Record
	for _, next := range all {
		if next.at < end {
			together = append(together, next.record)
		} else {
			rest = append(rest, next.record)
		}
	}

	s.startReplica().WaitReady()
	s.Produce(positionsTopic, together...)
	s.settle()
	if n := len(s.Read(trianglesTopic)); n != minutes-behind {
		s.t.Errorf("%d triangles while C is %d minutes behind, want %d", n, behind, minutes-behind)
	}
	s.Produce(positionsTopic, rest...)
}
