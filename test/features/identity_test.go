package features_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
	"github.com/headwater/headwater/state"
	"github.com/headwater/headwater/state/disk"
)

func TestARecordKeepsItsIDThroughRetryTopics(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		s.fail(only("in/0/1"))
		a := start(s.on(listener.RetryTopics(time.Second, time.Minute),
			listener.OnEvery(func(s *service, ctx context.Context, _ string) error { return s.note(ctx, listener.RecordID(ctx)) })))
		a.Send("in", "k", "a")
		a.Send("in", "k", "b")
		a.Advance(2 * time.Minute)
		s.want("in/0/0", "in/0/1", "in/0/1", "in/0/1")
	})
}

func TestHeadersThatSteerAReplayOrARetryDoNotTravelOn(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		var tried atomic.Bool
		a := start(
			listener.For(func(out listener.Output[[]byte]) *listener.Output[[]byte] { return &out },
				listener.Group("first"), listener.Topics("source"), listener.Emits[[]byte]("in"), listener.RetryTopics(time.Second),
				listener.OnEvery(func(out *listener.Output[[]byte], ctx context.Context, r listener.Record) error {
					if !tried.Swap(true) {
						return errDown
					}
					return out.Emit(ctx, "", r.Value, r.Headers...)
				})),
			s.on(listener.OnEvery((*service).Handle)))
		for _, v := range []string{"retried", "replayed"} {
			a.Send("source", nil, v, header("own", "1"), header("headwater-for-group", "first"), header("headwater-first-timestamp", "5"))
		}
		a.Advance(time.Second)
		s.want("replayed", "retried")
		for _, r := range a.Records("in") {
			equal(t, []listener.Header{header("own", "1")}, r.Headers)
		}
	})
}

func TestABroadcastListenerSkipsWhatItFailsInsteadOfDeadLetteringItAtEveryStart(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		s.fail(only("bad"))
		a := start(s.on(listener.Broadcast(), listener.Retry(listener.Backoff{Attempts: 1}), listener.OnEvery((*service).Handle)),
			app.Topics(app.Topic{Name: "in-dlt"}))
		a.Send("in", "k", "bad")
		a.Send("in", "k", "good")
		s.want("bad", "good")
		equal(t, nil, a.DeadLetters("in"))
	})
}

func TestChangingAValueThatWasReadOrStoredLeavesNoTrace(t *testing.T) {
	type keeper struct {
		*service
		list  state.Value[[]int]
		lists state.Map[string, []int]
	}
	for name, where := range map[string][]listener.Option{"memory": nil, "disk": {disk.State()}} {
		t.Run(name, func(t *testing.T) {
			s := &service{t: t}
			a := listenertest.New(t, listener.For(func(list state.Value[[]int], lists state.Map[string, []int]) keeper { return keeper{s, list, lists} },
				append(where, listener.Group("service"), listener.Topics("in"), state.Keep[[]int]("list"), state.KeepMap[string, []int]("lists"),
					listener.OnEvery(func(k keeper, ctx context.Context, step string) error {
						list, _ := k.list.Get(ctx)
						entry, _ := k.lists.Get(ctx, "")
						switch step {
						case "store":
							list = []int{1}
							defer func() { list[0] = 2 }()
							return errors.Join(k.list.Set(ctx, list), k.lists.Put(ctx, "", list))
						case "spoil":
							list[0], entry[0] = 3, 3
							for _, entry := range k.lists.All(ctx) {
								entry[0] = 4
							}
							return listener.Permanent(errDown)
						}
						return k.note(ctx, list, entry)
					}))...))
			for _, step := range strings.Fields("store look spoil look") {
				a.Send("in", "k", step)
			}
			s.want("[1] [1]", "[1] [1]")
		})
	}
}
