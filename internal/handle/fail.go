package handle

import (
	"cmp"
	"context"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/handle/deadletter"
	"github.com/headwater/headwater/internal/handle/failure"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
)

// outageRetry is the back-off while a format or a dead-letter topic is unavailable.
var outageRetry = plan.Retry{First: 250 * time.Millisecond, Max: 10 * time.Second}

// trip tells the breaker of a failed call. If that is open, it returns how long the
// call's records wait, excused.
func (d *Dispatcher) trip(ctx context.Context, t *Task, h *plan.Handler, failed *failure.Error) time.Duration {
	if h.Breaker == nil || !failed.Kind.Retriable() || ctx.Err() != nil || d.blamesData(failed) {
		return 0
	}
	// A record in a retry topic was counted on the main topic, and is still one record.
	wait, opened := h.Breaker.Fail(d.Clock.Now(), &t.mark, !d.Listener.ReadsRetries())
	if opened {
		d.series[h].BreakerOpened.Inc()
		d.Log.Error("circuit breaker opened; records wait until a call succeeds", fields(t, failed, zap.String("handler", h.Name))...)
	}
	return wait
}

// fail decides what follows a failed attempt, given the result of trip.
func (d *Dispatcher) fail(ctx context.Context, t *Task, h *plan.Handler, failed *failure.Error, excuse time.Duration) Result {
	if ctx.Err() != nil {
		// Cut short by a hand-over, which is not the record's fault.
		return Result{Next: Abandoned}
	}
	d.series[h].Errors.Inc()
	t.last = failed
	var delay time.Duration
	switch {
	case failed.Kind == failure.Unavailable:
		t.outages++
		delay = outageRetry.Delay(t.outages)
	case failed.Kind.Retriable() && excuse > 0:
		t.outages++
		delay = excuse
	}
	if delay == 0 {
		if t.failures++; !failed.Kind.Retriable() {
			return d.giveUp(ctx, t, failed)
		} else if !h.Retry.Allows(t.failures) {
			return d.forward(ctx, t, h, failed)
		}
		delay = h.Retry.Delay(t.failures)
	}
	delay = cmp.Or(failed.After, delay)
	d.series[h].Retries.Inc()
	if h.Batch == nil {
		d.logRetry(t, h, delay)
	}
	return d.afterFailure(delay)
}

func (d *Dispatcher) logRetry(t *Task, h *plan.Handler, delay time.Duration, more ...zap.Field) {
	d.failures.write(zap.WarnLevel, "handler failed; retrying", t, t.last, append(more, zap.String("handler", h.Name), zap.Duration("retry_in", delay))...)
}

// forward finishes the record by writing it to the next retry topic, if any.
func (d *Dispatcher) forward(ctx context.Context, t *Task, h *plan.Handler, failed *failure.Error) Result {
	l, r, attempt := d.Listener, t.Record, 1
	if l.ReadsRetries() {
		attempt = deadletter.Attempt(r)
	}
	if attempt > len(l.RetryDelays) {
		return d.giveUp(ctx, t, failed)
	}
	topic := d.Exit(l.Origin(r.Topic) + l.SuffixOfRetry(attempt-1))
	out := deadletter.Retry(r, topic, d.group, failed, attempt, d.Clock.Now().Add(l.RetryDelays[attempt-1]))
	if out.Check() != nil {
		return d.giveUp(ctx, t, failed)
	}
	result, left := d.leave(ctx, t, []*record.Out{out})
	if left {
		d.series[h].Retries.Inc()
		d.failures.write(zap.WarnLevel, "handler failed; retrying", t, failed, zap.String("handler", h.Name), zap.String("retry_topic", topic.Name))
	}
	return result
}

// giveUp sends the record on its way to the dead-letter topic.
func (d *Dispatcher) giveUp(ctx context.Context, t *Task, cause *failure.Error) Result {
	if d.Listener.Broadcast {
		d.failures.write(zap.ErrorLevel, "skipping a record that failed; a broadcast listener writes no dead letters", t, cause)
		d.Metrics.Skipped.WithLabelValues(string(cause.Kind)).Inc()
		t.Finished = true
		return Result{}
	}
	d.failures.write(zap.ErrorLevel, "dead-lettering a record", t, cause)
	t.cause, t.outages = cause, 0
	return d.deadLetter(ctx, t)
}

// deadLetter finishes the record with its dead letter as its only effect.
func (d *Dispatcher) deadLetter(ctx context.Context, t *Task) (result Result) {
	if t.Replayed {
		t.Finished = true
		return Result{}
	}
	source := strings.TrimPrefix(t.Record.Topic, d.Prefix)
	name := d.Listener.DeadLetters(source, nil)
	if err := guarded("listener.DeadLetterIf", func() error { name = d.Listener.DeadLetters(source, t.cause); return nil }); err != nil {
		d.failures.write(zap.ErrorLevel, "using the usual dead-letter topic", t, failure.New(failure.Panic, err))
	}
	forms := deadletter.Forms(t.Record, d.Exit(d.Prefix+name), d.group, t.cause)
	if forms[0].Check() == nil {
		result.Effects = forms[:1]
	} else if forms[1].Check() == nil {
		result.Effects = forms[1:2]
	} else if err := d.WriteOversized(ctx, forms[:]); err != nil {
		t.outages++
		delay := outageRetry.Delay(t.outages)
		d.failures.write(zap.ErrorLevel, "cannot write a dead letter; its record stays unfinished", t, failure.New(t.cause.Kind, err), zap.Duration("retry_in", delay))
		return d.afterFailure(delay)
	}
	result, left := d.leave(ctx, t, result.Effects)
	if left {
		d.Metrics.DeadLetters.WithLabelValues(string(t.cause.Kind)).Inc()
	}
	return result
}
