package features_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

func TestABatchEndsBeforeARecordForAnotherHandler(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		a := start(s.on(listener.OnBatch(noteBatch, listener.Batch{Wait: time.Minute}), listener.On("single", (*service).Handle),
			listener.OnTombstone(func(s *service, ctx context.Context, _ listener.Record) error { return s.note(ctx, "gone") })))
		a.Send("in", "1", "a")
		a.Send("in", "2", "b")
		a.Send("in", "3", "c", listener.Type("single"))
		a.Send("in", "4", "d")
		a.Send("in", "5", nil)
		a.Send("in", "6", "e")
		s.want("[a b]", "c", "[d]", "gone")
		a.Advance(time.Minute)
		s.want("[e]")
	})
}

func TestFailedRecordsOfABatchGoThroughRetryTopicsAndKeepTheirIDs(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		s.fail(only("b in/0/2"))
		a := start(s.on(listener.RetryTopics(time.Minute), listener.OnBatch(func(s *service, ctx context.Context, batch []letter) (err error) {
			for i, id := range listener.RecordIDs(ctx) {
				err = errors.Join(err, listener.Failed(i, s.note(ctx, batch[i].Name, " ", id)))
			}
			return err
		}, listener.Batch{Records: 4})))
		for _, v := range []any{letter{"a"}, []byte("junk"), letter{"b"}, letter{"c"}} {
			a.Send("in", nil, v)
		}
		s.want("a in/0/0", "b in/0/2", "c in/0/3")
		a.Advance(59 * time.Second)
		s.want()
		a.Advance(2 * time.Second)
		s.want("b in/0/2")
		equal(t, []string{"junk", `{"Name":"b"}`}, values(a.DeadLetters("in")))
	})
}

type letter struct{ Name string }

func TestAnUnorderedListenersBatchesDoNotWaitForEachOther(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		s.fail(only("[a b]"))
		a := start(s.on(listener.Unordered(), listener.Retry(listener.Backoff{First: time.Hour}), listener.OnBatch(noteBatch, listener.Batch{Records: 2})))
		for _, v := range strings.Fields("a b c d e") {
			a.Send("in", "k", v)
		}
		a.Advance(time.Second)
		s.want("[a b]", "[c d]", "[e]")
	})
}

func TestWithStateABatchHoldsOneKeysRecords(t *testing.T) {
	type summer struct {
		*service
		sum    state.Value[int]
		timers state.Timers[int]
	}
	for name, order := range map[string][]listener.Option{"by key": nil, "by partition": {listener.PartitionOrder()}} {
		t.Run(name, func(t *testing.T) {
			both(t, func(t *testing.T, s *service, start starter) {
				a := start(listener.For(func(sum state.Value[int], timers state.Timers[int]) summer { return summer{s, sum, timers} }, append(order,
					listener.Group("service"),
					listener.Topics("in"), state.Keep[int]("sum"), state.KeepTimers[int]("later", state.WallClock),
					state.OnTimer(func(s summer, ctx context.Context, t state.Timer[int]) error { return s.note(ctx, t.Key, t.Value) }),
					listener.OnBatch(func(s summer, ctx context.Context, batch []int) error {
						sum, _ := s.sum.Get(ctx)
						for _, n := range batch {
							sum += n
						}
						return errors.Join(s.sum.Set(ctx, sum), s.timers.Set(ctx, "", listener.Now(ctx).Add(time.Hour), sum))
					}, listener.Batch{}))...))
				for i, key := range strings.Fields("a a b a") {
					a.Send("in", key, 1<<i)
				}
				a.Advance(2 * time.Hour)
				s.wantInAnyOrder("a11", "b4")
			})
		})
	}
}

func TestAPatternsTopicsGetRetryTopicsAndADeadLetterHandler(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		s.fail(only("bad"))
		a := start(listener.For(s.self, listener.Group("service"), listener.TopicPattern("in-[a-z]+"), listener.OnEvery((*service).Handle), listener.RetryTopics(time.Second, time.Minute),
			listener.OnDeadLetter(func(s *service, ctx context.Context, r listener.Record) error {
				return s.note(ctx, r.Topic, " ", r.Failure().Topic)
			})))
		a.Send("in-eu", "k", "bad")
		a.Send("in-eu", "k", "good")
		s.want("bad", "good")
		a.Advance(2 * time.Minute)
		s.want("bad", "bad", "in-eu-dlt in-eu")
	})
}
