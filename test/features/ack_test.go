package features_test

import (
	"context"
	"testing"
	"time"

	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

func TestARecordIsFinishedByALaterAckAndTakesNoWorkerMeanwhile(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		type waiting struct {
			emit func() error
			ack  func(error)
		}
		type acker struct{ out listener.Output[string] }
		calls := make(chan waiting, 10)
		a := start(listener.For(func(out listener.Output[string]) acker { return acker{out} },
			listener.Group("g"), listener.Topics("in"), listener.Emits[string]("out"), listener.Workers(1),
			listener.OnEvery(func(a acker, ctx context.Context, value string) error {
				calls <- waiting{func() error { return a.out.Emit(ctx, "", value) }, listener.AckLater(ctx)}
				return s.note(ctx, value)
			})))
		a.Send("in", "a", "a1")
		a.Send("in", "a", "a2")
		a.Send("in", "b", "b1")
		s.want("a1", "b1")
		a1, b1 := <-calls, <-calls

		equal(t, nil, a1.emit())
		a1.ack(errDown)
		a1.ack(nil)
		equal(t, nil, b1.emit())
		b1.ack(nil)
		a.Advance(time.Second)
		s.want("a1")
		equal(t, 1, len(listenertest.Emitted[string](a, "out")))

		again := <-calls
		equal(t, nil, again.emit())
		again.ack(nil)
		(<-calls).ack(listener.Permanent(errDown))
		equal(t, []string{"b1", "a1"}, values(a.Records("out")))
		equal(t, []string{"a2"}, values(a.DeadLetters("in")))
	})
}
