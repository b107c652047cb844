package engine

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
)

// link takes that many bytes a second, and lets a transaction time out.
func link(perSecond int) func(context.Context, []*record.Out, time.Duration) error {
	return func(ctx context.Context, outs []*record.Out, timeout time.Duration) error {
		var needed time.Duration
		for _, out := range outs {
			needed += time.Duration(out.Size()) * time.Second / time.Duration(perSecond)
		}
		if !clock.Sleep(ctx, min(needed, timeout)) || needed > timeout {
			return context.DeadlineExceeded
		}
		return nil
	}
}

func TestTransactionsShrinkUntilTheyFitASlowLink(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.before = link(1 << 20)
		r.start(plan.Listener{ExactlyOnce: true}, emits(100<<10))
		r.send("a", "k", make([]string, 60)...)
		r.send("b", "k", make([]string, 20)...)
		r.wait(15 * time.Second)
		r.wantOut(80)
		r.wantCommit("a", 60)
		r.wantCommit("b", 20)
		r.wantCalls(make([]string, 80)...)
	})
}

func TestEffectsThatCannotBeSplitGetALongerTransaction(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.before = link(100 << 10)
		r.start(plan.Listener{ExactlyOnce: true}, emits(900<<10))
		r.send("a", "k", "1", "2")
		r.wait(time.Minute)
		r.wantOut(2)
	})
}

func TestARefusedCommitIsSentAgainWithNoHandlerRunTwice(t *testing.T) {
	for _, exactlyOnce := range []bool{false, true} {
		inBubble(t, func(r *rig) {
			refusals := []error{kafka.ErrRebalancing, errors.New("no leader"), nil}
			r.before = func(context.Context, []*record.Out, time.Duration) (err error) {
				err, refusals = refusals[0], refusals[1:]
				return err
			}
			r.start(plan.Listener{ExactlyOnce: exactlyOnce}, emits(1))
			r.send("a", "k", "1")
			r.wait(time.Second)
			r.wantOut(1)
			r.wantCommit("a", 1)
			r.wantCalls("1")
		})
	}
}

func TestAnUnknownOutcomeAtShutdownIsAnError(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.before = func(context.Context, []*record.Out, time.Duration) error { return kafka.ErrUnknownOutcome }
		r.start(plan.Listener{ExactlyOnce: true}, emits(1))
		r.send("a", "k", "1")
		if err := r.stop(); err == nil || !strings.Contains(err.Error(), "could not be committed") {
			r.t.Errorf("got %v", err)
		}
	})
}

func TestAfterAnUnknownOutcomeKafkaDecides(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.after = func(context.Context, []*record.Out, time.Duration) error { return kafka.ErrUnknownOutcome }
		r.start(plan.Listener{ExactlyOnce: true}, emits(1))
		r.send("a", "k", "1")
		r.wait(time.Second)
		r.wantOut(1)
		r.wantCalls("1")
	})
}

func TestQueuedEmitsAreNotSentOnceTheirPartitionHasGone(t *testing.T) {
	for _, lost := range []bool{false, true} {
		inBubble(t, func(r *rig) {
			r.before = func(ctx context.Context, _ []*record.Out, _ time.Duration) error {
				clock.Sleep(ctx, time.Minute)
				return ctx.Err()
			}
			r.start(plan.Listener{}, emits(1))
			r.send("a", "k", "1")
			r.group.Revoked(r.t.Context(), partitionA, lost)
			r.wait(time.Hour)
			r.wantOut(0)
		})
	}
}
