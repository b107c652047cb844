package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/ledger"
	"github.com/headwater/headwater/internal/task/partition"
)

var errDown = errors.New("it is down")

// stuckKeys fails the keys that start with "stuck" while it is down, and notes what has succeeded.
type stuckKeys struct {
	mu   sync.Mutex
	up   bool
	done map[string][]int64
}

func (s *stuckKeys) handle(_ context.Context, r *record.Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.up && bytes.HasPrefix(r.Key, []byte("stuck")) {
		return errDown
	}
	s.done[string(r.Key)] = append(s.done[string(r.Key)], r.Offset)
	return nil
}

func (s *stuckKeys) recover() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.up = true
}

// want requires each of those keys' records once, in order.
func (s *stuckKeys) want(r *rig, prefix string) {
	r.t.Helper()
	want := map[string][]int64{}
	for _, rec := range r.Records("a") {
		if bytes.HasPrefix(rec.Key, []byte(prefix)) {
			want[string(rec.Key)] = append(want[string(rec.Key)], rec.Offset)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !maps.EqualFunc(s.done, want, slices.Equal) {
		r.t.Fatalf("%d keys have succeeded, want %d, each with all its records", len(s.done), len(want))
	}
}

// mix sends n records, of which every other is of a stuck key.
func (r *rig) mix(n, stuck int) {
	for i := range n {
		key := map[bool]string{true: fmt.Sprint("stuck", i/2%stuck), false: fmt.Sprint("good", i%50)}[i%2 == 0]
		if err := r.Append(record.Record{TopicPartition: partitionA[0], Key: []byte(key)}); err != nil {
			r.t.Fatal(err)
		}
	}
}

func TestParkedKeysHoldUpNoOtherAndCatchUpAfterAHandOver(t *testing.T) {
	for _, stuck := range []int{1, ledger.MaxParked} {
		inBubble(t, func(r *rig) {
			s := &stuckKeys{done: map[string][]int64{}}
			r.start(plan.Listener{ExactlyOnce: true}, s.handle)
			r.mix(20_000, stuck)
			r.wait(time.Second)
			s.want(r, "good")
			r.wantCommit("a", 0)
			if held := r.snapshot().InFlight; held > partition.MaxInFlight {
				r.t.Errorf("it holds %d records", held)
			}

			r.group.Revoked(r.t.Context(), partitionA, false)
			r.group.Assigned(partitionA)
			r.mix(5000, stuck)
			r.wait(time.Second)
			s.want(r, "good")

			s.recover()
			r.wait(time.Minute)
			s.want(r, "")
			r.wantCommit("a", 25_000)
			m, _ := r.Cluster.NewMember(kafka.Config{}, kafka.Group{Name: "g"}, nil)
			if commits, _ := m.Committed(r.t.Context(), partitionA); !strings.HasPrefix(commits[0].Metadata, "hw1:") {
				r.t.Errorf("the metadata is still %s", commits[0].Metadata)
			}
		})
	}
}

func TestPastTheLimitOfParkedKeysThePartitionWaitsAndSaysWhy(t *testing.T) {
	inBubble(t, func(r *rig) {
		s := &stuckKeys{done: map[string][]int64{}}
		r.start(plan.Listener{}, s.handle)
		r.mix(20_000, ledger.MaxParked+20)
		r.wait(5 * time.Second)
		if r.logs.FilterMessageSnippet("no more of its stuck keys can be parked").Len() != 1 {
			r.t.Error("it has not said why")
		}
		s.recover()
		r.wait(time.Minute)
		s.want(r, "")
	})
}

func TestTheKeyOfAHungHandlerIsParked(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.start(plan.Listener{}, sleeps)
		r.send("a", "hung", append([]string{"1m"}, make([]string, 3000)...)...)
		r.send("a", "other", "0s")
		r.wait(5 * time.Second)
		r.wantCalls("1m", "0s")
		r.wait(time.Minute)
		r.wantCommit("a", 3002)
	})
}

func TestAnOperatorCanDeadLetterTheRecordThatBlocksAKey(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.start(plan.Listener{}, func(_ context.Context, rec *record.Record) error {
			return map[bool]error{true: errDown}[rec.Offset == 0]
		})
		r.send("a", "k", make([]string, 3000)...)
		if stuck := r.stuck(); len(stuck) != 1 || !stuck[0].Parked || r.DeadLetter(partitionA[0], 1) || !r.DeadLetter(partitionA[0], 0) {
			r.t.Fatalf("stuck: %+v", stuck)
		}
		r.wait(time.Second)
		if r.wantCommit("a", 3000); len(r.Records("a-dlt")) != 1 {
			r.t.Error("there is no dead letter")
		}
	})
}

func TestAnOutageIsLoggedAsAFewShortLinesAndACount(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.start(plan.Listener{}, func(context.Context, *record.Record) error { return errors.New(strings.Repeat("x", 1<<20)) })
		for key := range 200 {
			r.send("a", strconv.Itoa(key), "")
		}
		r.wait(process.LogInterval)
		lines, counts := r.logs.FilterMessage("handler failed; retrying").All(), r.logs.FilterMessage("more failures than were logged").All()
		if len(lines) != 20 || len(fmt.Sprint(lines[0].ContextMap())) > 3000 || len(counts) != 1 || counts[0].ContextMap()["count"] != int64(len(r.calls)-20) {
			r.t.Errorf("%d lines and the counts %v", len(lines), counts)
		}
	})
}
