package engine_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

// steadyRate is that of each service under -full-load, in records a second. It leaves room for the last rest,
// which is not made up for, so that a run averages over 500.
const steadyRate = 520

// steadyLoad does not wait for acknowledgements, and makes up for what an outage has kept it from sending.
type steadyLoad struct {
	// resting keeps it from sending.
	resting  sync.Mutex
	producer *kgo.Client
	// timers reads those that have fired, and fired has their numbers.
	timers *kgo.Client
	fired  map[string]bool
}

func (s *service) steadyLoad() (stop func()) {
	l := &steadyLoad{producer: s.NewClient(kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)), kgo.DefaultProduceTopic(s.Name(probe.In))), fired: map[string]bool{}}
	if s.steady = l; s.timed() {
		l.timers = s.NewClient(kgo.ConsumeTopics(s.Name(probe.Timers)), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	}
	ctx, cancel := context.WithCancel(s.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for began, i := time.Now(), 0; clock.Sleep(ctx, 20*time.Millisecond); l.resting.Unlock() {
			for l.resting.Lock(); float64(i) < steadyRate*time.Since(began).Seconds() && ctx.Err() == nil; i++ {
				// Most take no time, so that faults strike inside runs.
				var c probe.Command
				if i%997 == 0 {
					c.Work = 150 * time.Millisecond
				}
				l.producer.Produce(s.t.Context(), s.record(fmt.Sprint("key", i%60), c), func(_ *kgo.Record, err error) {
					if err != nil && s.t.Context().Err() == nil {
						s.t.Errorf("producing the load: %v", err)
					}
				})
			}
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	s.t.Cleanup(stop)
	return stop
}

// settle has the load rest until every timer has fired. Otherwise a key's next record would fire one that no alarm rings
// for, and one that is lost would be missed only at the end, long after its fault.
func (s *soak) settle() {
	timed := slices.DeleteFunc(slices.Clone(s.services), func(svc *service) bool { return svc.steady == nil || !svc.timed() })
	for _, svc := range timed {
		svc.steady.resting.Lock()
		defer svc.steady.resting.Unlock()
	}
	ctx, cancel := context.WithTimeout(s.t.Context(), harness.Patience)
	defer cancel()
	for _, svc := range timed {
		l := svc.steady
		for len(l.fired) < svc.total() && ctx.Err() == nil {
			l.timers.PollFetches(ctx).EachRecord(func(r *kgo.Record) { l.fired[string(r.Value)] = true })
		}
		missing := map[string][]int{}
		for key, seqs := range svc.sent {
			for _, seq := range seqs {
				if !l.fired[strconv.Itoa(seq)] {
					missing[key] = append(missing[key], seq)
				}
			}
		}
		if len(missing) > 0 {
			s.t.Fatalf("%s: of %d records, the timers of these have not fired: %v", svc.name, svc.total(), missing)
		}
	}
}
