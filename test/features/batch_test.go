package features_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

func noteBatch(s *service, ctx context.Context, batch []string) error { return s.note(ctx, batch) }

func TestABatchEndsAtItsCountItsBytesOrItsWait(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		a := start(s.on(listener.OnBatch(noteBatch, listener.Batch{Records: 3, Bytes: 10, Wait: time.Minute})))
		for _, v := range strings.Fields("a b c 1234 5678 xyz far-too-large d") {
			a.Send("in", nil, v)
		}
		s.want("[a b c]", "[1234 5678]", "[xyz]", "[far-too-large]")
		a.Advance(59 * time.Second)
		a.Send("in", nil, "e")
		s.want()
		a.Advance(time.Second)
		s.want("[d e]")
	})
}

type doubler struct {
	*service
	out listener.Output[int]
}

func (d doubler) Double(ctx context.Context, batch []int) (err error) {
	for i, n := range batch {
		if failed := d.note(ctx, n); failed != nil {
			err = errors.Join(err, listener.Failed(i, failed))
		} else if err := d.out.Emit(ctx, "", 2*n); err != nil {
			return err
		}
	}
	if err != nil {
		return fmt.Errorf("doubling: %w", err)
	}
	return nil
}

func TestRecordsOfABatchFailAloneAndTheRestIsNeitherRepeatedNorLost(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		s.fail(only("2", "4"))
		a := start(listener.For(func(out listener.Output[int]) doubler { return doubler{s, out} },
			listener.Group("service"),
			listener.Topics("in"), listener.Emits[int]("out"), listener.ExactlyOnce(),
			listener.Filter(func(r listener.Record) bool { return string(r.Value) != "0" }),
			listener.OnBatch(doubler.Double, listener.Batch{Records: 5, Wait: time.Second}, listener.Retry(listener.Backoff{Attempts: 2}))))
		for _, v := range strings.Fields("1 junk 2 0 3 4 5") {
			a.Send("in", v, v)
		}
		s.want("1", "2", "3", "4")
		s.fail(only("4"))
		a.Advance(time.Second)
		s.want("2", "4", "5")
		equal(t, []string{"2", "6", "4", "10"}, values(a.Records("out")))
		equal(t, []string{"junk", "4"}, values(a.DeadLetters("in")))
		equal(t, 4, len(listenertest.Emitted[int](a, "out")))
	})
}

func TestAnyOtherErrorFailsTheWholeBatch(t *testing.T) {
	for name, err := range map[string]error{
		"plain":     errDown,
		"mixed":     errors.Join(listener.Failed(0, errDown), errDown),
		"bad index": listener.Failed(2, errDown),
	} {
		t.Run(name, func(t *testing.T) {
			both(t, func(t *testing.T, s *service, start starter) {
				a := start(s.on(listener.Retry(listener.Backoff{Attempts: 2}), listener.OnBatch(func(s *service, ctx context.Context, batch []string) error {
					return errors.Join(s.note(ctx, batch), err)
				}, listener.Batch{Records: 2})))
				a.Send("in", nil, "a")
				a.Send("in", nil, "b")
				a.Advance(time.Second)
				s.want("[a b]", "[a b]")
				equal(t, []string{"a", "b"}, values(a.DeadLetters("in")))
			})
		})
	}
}

func TestOneBadBatchDoesNotOpenABreaker(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		s.fail(only("[a b c]"))
		a := start(s.on(listener.Breaker(2, time.Hour), listener.Retry(listener.Backoff{Attempts: 10}), listener.OnBatch(noteBatch, listener.Batch{Records: 3})))
		for _, v := range strings.Fields("a b c d") {
			a.Send("in", nil, v)
		}
		a.Advance(time.Minute)
		equal(t, []string{"a", "b", "c"}, values(a.DeadLetters("in")))
	})
}

func TestAFailedRecordKeepsItsKindAndABrokenErrorIsOnlyAPanic(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		a := start(s.on(listener.Retry(listener.Backoff{Attempts: 2}), listener.OnBatch(func(_ *service, _ context.Context, batch []string) error {
			if batch[0] == "nil" {
				return listener.Failed(0, (*os.PathError)(nil))
			}
			return listener.Permanent(listener.Failed(0, errDown))
		}, listener.Batch{Records: 1})))
		a.Send("in", nil, "permanent")
		equal(t, "headwater.Permanent", a.DeadLetters("in")[0].Failure().Cause)
		a.Send("in", nil, "nil")
		a.Advance(time.Second)
		equal(t, "headwater.Panic", a.DeadLetters("in")[1].Failure().Cause)
	})
}

type padder struct{ out listener.Output[string] }

func (p padder) Pad(ctx context.Context, lengths []int) error {
	for _, n := range lengths {
		if err := p.out.Emit(ctx, "", strings.Repeat("x", n)); err != nil {
			return err
		}
	}
	return nil
}

func TestAnEmitThatIsRefusedFailsOnlyItsOwnRecordOfABatch(t *testing.T) {
	both(t, func(t *testing.T, _ *service, start starter) {
		a := start(listener.For(func(out listener.Output[string]) padder { return padder{out} },
			listener.Group("service"),
			listener.Topics("in"), listener.Emits[string]("out"), listener.OnBatch(padder.Pad, listener.Batch{Records: 4, Wait: time.Minute})))
		for _, v := range strings.Fields("1 2000000 2 3") {
			a.Send("in", nil, v)
		}
		equal(t, []string{"2000000"}, values(a.DeadLetters("in")))
		equal(t, []string{"x", "xx", "xxx"}, values(a.Records("out")))
	})
}
