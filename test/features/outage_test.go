package features_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

func numbered(n int) (all []string) {
	for i := range n {
		all = append(all, fmt.Sprintf("%03d", i))
	}
	return all
}

func distinct(calls []string) []string { return slices.Compact(slices.Sorted(slices.Values(calls))) }

func TestByDefaultAnOutageMakesNoDeadLetter(t *testing.T) {
	t.Parallel()
	for _, n := range []int{1, 3, 200} {
		for name, options := range map[string][]listener.Option{
			"by key":       {listener.OnEvery((*service).Handle)},
			"by partition": {listener.OnEvery((*service).Handle), listener.PartitionOrder()},
			"own pauses":   {listener.OnEvery((*service).Handle), listener.Retry(listener.Backoff{First: time.Second, Max: 8 * time.Second})},
			"in batches":   {listener.OnBatch(failsWhole, listener.Batch{Records: 50})},
		} {
			t.Run(fmt.Sprint(n, " ", name), func(t *testing.T) {
				s := &service{t: t, failing: always}
				a := listenertest.New(t, s.on(options...))
				for _, v := range numbered(n) {
					a.Send("in", v, v)
				}
				a.Advance(time.Minute)
				if calls := len(s.take()); calls > n+70 && name != "in batches" {
					t.Errorf("the handler was called %d times for %d records in a minute", calls, n)
				}
				s.fail(nil)
				a.Advance(11 * time.Second)
				equal(t, nil, values(a.DeadLetters("in")))
				equal(t, numbered(n), distinct(s.take()))
			})
		}
	}
}

func failsWhole(s *service, ctx context.Context, batch []string) (err error) {
	for _, v := range batch {
		err = errors.Join(err, s.Handle(ctx, v))
	}
	return err
}

func TestABadRecordAmongGoodOnesGetsTenAttempts(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		s.fail(only("bad"))
		a := start(s.on(listener.OnEvery((*service).Handle)))
		a.Send("in", "a", "bad")
		a.Send("in", "b", "good")
		a.Advance(time.Minute)
		equal(t, 11, len(s.take()))
		equal(t, []string{"bad"}, values(a.DeadLetters("in")))
	})
}

func TestARecoveryInFitsCondemnsNobody(t *testing.T) {
	t.Parallel()
	s := &service{t: t, failing: always}
	a := listenertest.New(t, s.on(listener.OnEvery((*service).Handle)))
	for _, v := range numbered(3) {
		a.Send("in", v, v)
	}
	a.Advance(2 * time.Minute)
	s.fail(only(numbered(3)...))
	a.Send("in", "lucky", "lucky")
	a.Advance(15 * time.Second)
	s.fail(nil)
	a.Advance(time.Minute)
	equal(t, nil, values(a.DeadLetters("in")))
}

func TestAnOutageThatBeginsInFitsCondemnsNobody(t *testing.T) {
	t.Parallel()
	s := &service{t: t, failing: func(v string) bool { return v != "lucky" }}
	a := listenertest.New(t, s.on(listener.OnEvery((*service).Handle)))
	a.Send("in", "first", "first")
	a.Send("in", "lucky", "lucky")
	a.Advance(time.Second)
	for _, v := range numbered(10) {
		a.Send("in", v, v)
	}
	a.Advance(10 * time.Minute)
	equal(t, nil, values(a.DeadLetters("in")))
}

func TestBadRecordsInARowHoldUpNoGoodOne(t *testing.T) {
	t.Parallel()
	s := &service{t: t, failing: only(numbered(20)...)}
	a := listenertest.New(t, s.on(listener.OnEvery((*service).Handle)))
	for _, v := range numbered(20) {
		a.Send("in", v, v)
	}
	s.take()
	a.Send("in", "good", "good")
	s.want("good")
	a.Advance(time.Minute)
	equal(t, numbered(20), distinct(values(a.DeadLetters("in"))))
}

func TestWithNoOtherRecordToGoByOneIsGivenUpEveryQuarterOfAnHour(t *testing.T) {
	t.Parallel()
	s := &service{t: t, failing: only("0", "1")}
	a := listenertest.New(t, s.on(listener.PartitionOrder(), listener.OnEvery((*service).Handle)))
	for i := range 3 {
		a.Send("in", "k", strconv.Itoa(i))
	}
	a.Advance(14 * time.Minute)
	equal(t, nil, values(a.DeadLetters("in")))
	a.Advance(2 * time.Minute)
	equal(t, []string{"0"}, values(a.DeadLetters("in")))
	a.Advance(15 * time.Minute)
	equal(t, []string{"0", "1"}, values(a.DeadLetters("in")))
	equal(t, []string{"0", "1", "2"}, distinct(s.take()))
}

func TestAnOutageThatNewRecordsKeepConfirmingMakesNoDeadLetterHoweverLong(t *testing.T) {
	t.Parallel()
	s := &service{t: t, failing: always}
	a := listenertest.New(t, s.on(listener.Retry(listener.Backoff{First: time.Minute}), listener.OnEvery((*service).Handle)))
	for _, v := range numbered(4) {
		a.Send("in", v, v)
		a.Advance(14 * time.Minute)
	}
	equal(t, nil, values(a.DeadLetters("in")))
}

func TestOnlyTheRecordThatFailsAWholeBatchBecomesADeadLetter(t *testing.T) {
	t.Parallel()
	s := &service{t: t, failing: only("005")}
	a := listenertest.New(t, s.on(listener.OnBatch(failsWhole, listener.Batch{Records: 8})))
	for _, v := range numbered(8) {
		a.Send("in", v, v)
	}
	a.Advance(2 * time.Minute)
	equal(t, []string{"005"}, values(a.DeadLetters("in")))
	s.take()
	a.Advance(time.Hour)
	s.want()
}

func TestABroadcastListenerSkipsNoRecordThatAnotherReplicaCouldHandle(t *testing.T) {
	t.Parallel()
	s := &service{t: t, failing: only("x")}
	a := listenertest.New(t, s.on(listener.Broadcast(), listener.Retry(listener.Backoff{First: time.Minute}), listener.OnEvery((*service).Handle)))
	a.Send("in", "k", "x")
	a.Send("in", "k", "y")
	a.Send("in", "other", "z")
	a.Advance(time.Hour)
	equal(t, []string{"x", "z"}, distinct(s.take()))
	s.fail(nil)
	a.Advance(time.Minute)
	s.want("x", "y")
}
