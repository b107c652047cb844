package features_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

func TestAHandlersPolicyReplacesItsListeners(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		s.fail(always)
		a := start(s.on(listener.Retry(listener.Backoff{Attempts: 3}),
			listener.On("a", (*service).Handle), listener.On("b", (*service).Handle, listener.Retry(listener.Backoff{Attempts: 1}))))
		a.Send("in", "k", "a", listener.Type("a"))
		a.Send("in", "k", "b", listener.Type("b"))
		s.want("a")
		a.Advance(time.Minute)
		s.want("a", "a", "b")
		equal(t, []string{"a", "b"}, values(a.DeadLetters("in")))
	})
}

func TestRetryAfterSetsThePauseAndUsesAnAttempt(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		s.fail(always)
		a := start(s.on(listener.Retry(listener.Backoff{Attempts: 2}), listener.OnEvery(func(s *service, ctx context.Context, v string) error {
			return fmt.Errorf("wrapped: %w", listener.RetryAfter(time.Hour, s.Handle(ctx, v)))
		})))
		a.Send("in", "k", "x")
		a.Advance(time.Hour - time.Millisecond)
		s.want("x")
		a.Advance(time.Millisecond)
		s.want("x")
		equal(t, "wrapped: it is down", a.DeadLetters("in")[0].Failure().Message)
	})
}

func TestRetryTopicsWaitTheirDelaysAndCarrySpringsHeaders(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		s.fail(only("bad"))
		a := start(s.on(listener.RetryTopics(time.Second, time.Minute, time.Minute), listener.OnEvery((*service).Handle)))
		began := a.Now()
		a.Send("in", "k", "good")
		a.Send("in", "k", "bad")
		a.Send("in", "k", "next")
		s.want("good", "bad", "next")
		for _, delay := range []time.Duration{time.Second, time.Minute, time.Minute} {
			a.Advance(delay - time.Millisecond)
			s.want()
			a.Advance(time.Millisecond)
			s.want("bad")
		}

		trips := slices.Concat(a.Records("in-retry-1000"), a.Records("in-retry-60000"))
		equal(t, 3, len(trips))
		for i, r := range trips {
			equal(t, uint32(i+2), binary.BigEndian.Uint32(r.Header("retry_topic-attempts")))
			equal(t, big.NewInt(began.UnixMilli()+1000+60000*int64(i)).Bytes(), r.Header("retry_topic-backoff-timestamp"))
			equal(t, big.NewInt(began.UnixMilli()).Bytes(), r.Header("retry_topic-original-timestamp"))
			equal(t, "in", string(r.Header("kafka_original-topic")))
			equal(t, len(trips[0].Headers), len(r.Headers))
		}
		want := listener.Failure{Topic: "in", Offset: 1, Group: "g", Cause: "headwater.HandlerError", Message: "it is down"}
		equal(t, want, a.DeadLetters("in")[0].Failure())
	})
}

func TestAPermanentErrorSkipsTheRetryTopics(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		a := start(s.on(listener.RetryTopics(time.Second), listener.OnEvery(func(*service, context.Context, string) error { return listener.Permanent(errDown) })))
		a.Send("in", "k", "x")
		equal(t, nil, values(a.Records("in-retry")))
		equal(t, []string{"x"}, values(a.DeadLetters("in")))
	})
}

func TestGroupsOnOneTopicLeaveEachOthersRetriesAndDeadLettersAlone(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		options := []listener.Option{listener.RetryTopics(time.Second), listener.OnEvery((*service).Handle),
			listener.OnDeadLetter(func(s *service, ctx context.Context, v string) error { return s.note(ctx, "dead ", v) })}
		other := &service{t: t}
		s.fail(only("x"))
		a := start(s.on(options...), listener.For(other.self, append(options, listener.Group("other"), listener.Topics("in"))...))
		a.Send("in", "k", "x")
		a.Advance(time.Second)
		s.want("x", "x", "dead x")
		other.want("x")
	})
}

func TestWhatTheDeadLetterHandlerFailsIsKept(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		s.fail(always)
		a := start(s.on(listener.Retry(listener.Backoff{Attempts: 1}), listener.OnEvery((*service).Handle), listener.OnDeadLetter((*service).Handle)))
		a.Send("in", "k", "x")
		s.want("x", "x")
		equal(t, []string{"x"}, values(a.DeadLetters("in-dlt")))
	})
}

func TestAnOutageBehindABreakerDeadLettersNothingAndIsProbedSlowly(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		s.fail(always)
		a := start(s.on(listener.Breaker(3, time.Second), listener.Retry(listener.Backoff{Attempts: 2}), listener.OnEvery((*service).Handle)))
		sent := []string{"0", "1", "2", "3", "4", "bad"}
		for _, v := range sent {
			a.Send("in", v, v)
		}
		s.want("0", "1", "2")
		a.Advance(10500 * time.Millisecond)
		equal(t, 10, len(s.take()))
		equal(t, nil, values(a.DeadLetters("in")))

		s.fail(only("bad"))
		a.Advance(10 * time.Second)
		equal(t, sent, slices.Compact(slices.Sorted(slices.Values(s.take()))))
		equal(t, []string{"bad"}, values(a.DeadLetters("in")))
	})
}

func TestOneBadRecordDoesNotOpenABreaker(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		s.fail(always)
		a := start(s.on(listener.Breaker(2, time.Hour), listener.Retry(listener.Backoff{Attempts: 10}), listener.OnEvery((*service).Handle)))
		a.Send("in", "k", "bad")
		a.Advance(time.Minute)
		equal(t, []string{"bad"}, values(a.DeadLetters("in")))
	})
}

func TestAReplayIsForOneGroup(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		a := start(s.on(listener.OnEvery((*service).Handle)))
		a.Send("in", "k", "theirs", header("headwater-for-group", "other"))
		a.Send("in", "k", "ours", header("headwater-for-group", "g"))
		s.want("ours")
	})
}

func TestOneBadRecordDoesNotOpenABreakerOnItsWayThroughRetryTopics(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		s.fail(always)
		a := start(s.on(listener.Breaker(2, time.Hour), listener.RetryTopics(time.Second, time.Second), listener.OnEvery((*service).Handle)))
		a.Send("in", "k", "bad")
		a.Advance(time.Minute)
		equal(t, []string{"bad"}, values(a.DeadLetters("in")))
	})
}

func TestPoisonRecordsDoNotKeepABreakerOpen(t *testing.T) {
	for _, poisons := range []int{1, 5} {
		s := &service{t: t, failing: func(v string) bool { return v == "bad" }}
		a := listenertest.New(t, s.on(listener.Breaker(poisons, 10*time.Second), listener.OnEvery((*service).Handle)))
		for i := range poisons {
			a.Send("in", fmt.Sprint("poison", i), "bad")
		}
		for i := range 60 {
			a.Advance(time.Minute)
			a.Send("in", fmt.Sprint("key", i), "good")
		}
		equal(t, 60, len(slices.DeleteFunc(s.take(), s.failing)))
		equal(t, poisons, len(a.DeadLetters("in")))
	}
}
