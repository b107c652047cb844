package process

import (
	"cmp"
	"context"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/breaker"
	"github.com/headwater/headwater/internal/process/deadletter"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
)

// outageRetry is the back-off while a format or a dead-letter topic is unavailable.
var outageRetry = plan.Retry{First: 250 * time.Millisecond, Max: 10 * time.Second}

// blame is whose fault a record's failure is. The zero value says that it is the record's.
type blame struct {
	breaker.Verdict
	// pause, unless 0, replaces the back-off.
	pause time.Duration
}

// inDoubt reports whether a failure could be another system's.
func (d *Dispatcher) inDoubt(ctx context.Context, h *plan.Handler, failed *failure.Error) bool {
	return h.Breaker != nil && failed.Kind.Retriable() && ctx.Err() == nil && !d.blamesData(failed)
}

// trip tells the breaker of a call whose failure is in doubt.
func (d *Dispatcher) trip(t *Task, h *plan.Handler, failed *failure.Error, call interval) {
	// A record in a retry topic was counted on the main topic, and is still one record.
	if h.Breaker.Fail(d.Clock.Now(), d.epoch.Add(call.start), &t.judged, !d.Listener.ReadsRetries()) {
		d.series[h].BreakerOpened.Inc()
		d.Log.Error("circuit breaker opened; failed records wait until a call succeeds", fields(t, failed, zap.String("handler", h.Name))...)
	}
}

// judge follows trip, for each of the call's records.
func (d *Dispatcher) judge(t *Task, h *plan.Handler, call interval) (b blame) {
	if b.Verdict, b.pause = h.Breaker.Judge(d.Clock.Now(), d.epoch.Add(call.start), &t.judged); !h.Retry.NeedsEvidence && b.Verdict != breaker.Outage {
		return blame{}
	}
	return b
}

// fail decides what follows a failed attempt.
func (d *Dispatcher) fail(ctx context.Context, t *Task, h *plan.Handler, failed *failure.Error, b blame) Result {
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
	case !failed.Kind.Retriable() || b.Verdict == breaker.Overdue:
		t.failures++
		return d.giveUp(ctx, t, failed)
	case b.Verdict == breaker.Own || b.Verdict == breaker.Unknown && t.failures == 0:
		if t.failures++; !h.Retry.Allows(t.failures) {
			return d.forward(ctx, t, h, failed)
		}
		delay = h.Retry.Delay(t.failures)
	default:
		t.outages++
		delay = cmp.Or(b.pause, h.Retry.Delay(t.failures+t.outages))
	}
	delay = cmp.Or(failed.After, delay)
	d.series[h].Retries.Inc()
	if h.Batch == nil {
		d.logRetry(t, h, delay)
	}
	return d.afterFailure(delay)
}

func (d *Dispatcher) logRetry(t *Task, h *plan.Handler, delay time.Duration, more ...zap.Field) {
	message := "handler failed; retrying"
	if h.Retry.NeedsEvidence && !h.Retry.Allows(t.failures+t.outages) {
		message = "handler failed; retrying with no attempt used, unless it succeeds for another record"
	}
	d.failures.write(zap.WarnLevel, message, t, t.last, append(more, zap.String("handler", h.Name), zap.Duration("retry_in", delay))...)
}

// forward finishes the record by writing it to the next retry topic, if any.
func (d *Dispatcher) forward(ctx context.Context, t *Task, h *plan.Handler, failed *failure.Error) Result {
	l, r, attempt := d.Listener, t.Record, 1
	if l.ReadsRetries() {
		attempt = deadletter.Attempt(r)
	}
	// Kafka is to get nothing of a replayed record, so that waits here, and has one more attempt for each retry topic.
	for n := t.failures - 1; t.Muted && n > 0 && !h.Retry.Allows(n); n-- {
		attempt++
	}
	if attempt > len(l.RetryDelays) {
		return d.giveUp(ctx, t, failed)
	} else if t.Muted {
		return d.afterFailure(l.RetryDelays[attempt-1])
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
	if t.Muted {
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
