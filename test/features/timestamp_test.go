package features_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

type dated struct {
	Millis int64 `json:"millis"`
}

func (d dated) EventTime() time.Time { return time.UnixMilli(d.Millis) }

func TestATimeInTheWrongUnitIsRefusedAndVetoesNoOther(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		type stamped struct {
			At time.Time `kafka:"timestamp"`
		}
		a := start(s.on(state.KeepTimers[int]("unused", state.StreamClock), state.OnTimer(func(*service, context.Context, state.Timer[int]) error { return nil }),
			listener.On("dated", func(s *service, ctx context.Context, _ dated) error { return s.note(ctx, "dated") })),
			listener.For(func() *dated { return nil }, listener.Group("undated"), listener.Topics("undated"), state.KeepTimers[string]("unused", state.StreamClock),
				state.OnTimer(func(*dated, context.Context, state.Timer[string]) error { return nil }),
				listener.OnEvery(func(_ *dated, ctx context.Context, _ string) error { return s.note(ctx, "undated") })),
			listener.For(s.self, listener.Group("stateless"), listener.Topics("stamps"),
				listener.OnEvery(func(s *service, ctx context.Context, _ stamped) error { return s.note(ctx, "stamped") })))
		now := a.Now()
		inSeconds := time.UnixMilli(now.Unix())
		a.Send("in", "k", dated{now.Unix()}, listener.Type("dated"))
		a.Send("in", "k", dated{now.UnixMicro()}, listener.Type("dated"))
		a.SendRecord(listener.Record{Topic: "undated", Key: []byte("k"), Value: []byte("v"), Timestamp: inSeconds})
		a.SendRecord(listener.Record{Topic: "stamps", Value: []byte("v"), Timestamp: inSeconds})
		s.want()
		letters := slices.Concat(a.DeadLetters("in"), a.DeadLetters("undated"), a.DeadLetters("stamps"))
		equal(t, 4, len(letters))
		for i, unit := range []string{" seconds", "microseconds", " seconds", " seconds"} {
			mentions(t, letters[i].Failure().Message, "probably counts", unit)
		}

		good := []byte(`{"millis":` + strconv.FormatInt(now.UnixMilli(), 10) + `}`)
		a.SendRecord(listener.Record{Topic: "in", Key: []byte("k"), Value: good, Timestamp: inSeconds, Headers: []listener.Header{listener.Type("dated")}})
		s.want("dated")
	})
}

func TestEmitsAndAProducerSetTimestamps(t *testing.T) {
	both(t, func(t *testing.T, _ *service, start starter) {
		type out = listener.Output[string]
		var producer listener.Producer[string]
		then := time.Now().Add(-time.Hour).Truncate(time.Millisecond)
		a := start(listener.Produces[string]("sent"), fx.Populate(&producer),
			listener.For(func(o out) *out { return &o }, listener.Group("g"), listener.Topics("in"), listener.Emits[string]("out"), listener.ExactlyOnce(),
				listener.OnEvery(func(o *out, ctx context.Context, value string) error {
					return o.At(then).To("out").Emit(ctx, "k", value)
				})))
		a.Send("in", "k", "v")
		equal(t, nil, producer.At(then).Send(t.Context(), "k", "v"))
		equal(t, nil, producer.SendAll(t.Context(), []listener.Message[string]{{Key: "k", Timestamp: then}}))
		records := append(a.Records("out"), a.Records("sent")...)
		equal(t, 3, len(records))
		for _, r := range records {
			equal(t, then.UnixMilli(), r.Timestamp.UnixMilli())
		}
		equal(t, true, errors.Is(producer.At(time.UnixMilli(then.UnixMicro())).Send(t.Context(), "k", "v"), listener.ErrBadRecord))
	})
}
