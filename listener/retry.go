package listener

import (
	"slices"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/failure"
)

// Backoff says how a failed record is retried. The zero value is the default: ten attempts
// over about half a minute, which count only once the handler has succeeded for another
// record. So an outage of another system makes records wait, and a bad record among good ones
// becomes a dead letter.
//
// By default, that is decided for each handler on each replica:
//
//   - A record's second attempt and those after it count only once the handler has succeeded for
//     another record, in a call that began after the record's first.
//   - When five different records have failed with no success in between, no attempt counts, and
//     the handler gets one retry a second. New records still get their first attempt at once. After
//     the next success, all go on with the attempts that they had left.
//   - When a handler has gone on failing for 15 minutes with no new record to try, one record is
//     dead-lettered, and the 15 minutes begin again.
//   - A batch that fails as a whole three times is halved, until the record to blame is alone.
//
// The count starts again when the partition moves to another replica.
type Backoff struct {
	// Attempts counts the first one too. A number that is set holds whoever is at fault, also
	// in an outage. Zero is the default; see also [Forever].
	Attempts int
	// First is the pause after the first failure. Zero means 100 ms.
	First time.Duration
	// Max is the pause at which doubling stops. Zero means 10 s.
	Max time.Duration
}

// Forever, as [Backoff.Attempts], retries without end: for when order matters
// more than progress. A [Permanent] error still dead-letters its record.
const Forever = -1

// Retry sets the back-off. Only the failed record's key waits.
func Retry(b Backoff) HandlerOption {
	return policyOption(func(p *topology.Policy) {
		if p.Retry = (plan.Retry{Attempts: b.Attempts, First: b.First, Max: b.Max}).Filled(); b.Attempts < Forever || p.Retry.First < 0 || p.Retry.Max < p.Retry.First {
			p.Errorf("listener.Retry(%+v): no field may be negative, nor Max less than First", b)
		}
	})
}

// RetryTopics moves a failed record to a retry topic, so that even its own key goes
// on. That gives up the key's order. There is one further attempt for each delay,
// and then the record is dead-lettered. With [Retry] too, each of those is a round
// of attempts in place.
//
// Names and headers are those of Spring's @RetryableTopic: "<topic>-retry-<ms>", or
// "<topic>-retry" if all delays are the same. The groups take the same suffixes.
//
// A [Permanent] error skips the retry topics.
func RetryTopics(delays ...time.Duration) Option {
	return topology.Option(func(d *topology.Declaration) {
		if d.RetryDelays = slices.Clone(delays); len(delays) == 0 || slices.Min(delays) < time.Millisecond {
			d.Errorf("listener.RetryTopics(%v): it needs delays of at least 1ms", delays)
		}
	})
}

// Breaker stops calling a handler while what it depends on is down, even for new records,
// and protects a set number of attempts from an outage. It opens when that many
// different records have failed with no success in between. Then the handler's
// records wait and use up no attempts, and one is tried after each pause until a
// call succeeds. [Permanent] errors do not count, and a batch counts once.
//
// Given to a listener, it gives each of its handlers a breaker of its own.
//
// One bad record cannot open it, but that many in a row can. They then wait for a good one: the
// breaker always tries the record that has failed least. A record counts towards opening it only
// once. With a set number of attempts, one record fewer than the threshold can run out of them
// before it opens. For a batch handler with [PartitionOrder], choose a threshold no higher than the
// number of partitions that a replica owns.
func Breaker(failures int, pause time.Duration) HandlerOption {
	return policyOption(func(p *topology.Policy) {
		if p.Breaker = (topology.Breaker{Failures: failures, Pause: pause}); failures < 1 || pause <= 0 {
			p.Errorf("listener.Breaker(%d, %v): both must be positive", failures, pause)
		}
	})
}

// Timeout cancels a handler's context after that long, and fails the attempt.
// A handler that ignores its context cannot be stopped: its key waits until it
// returns, and what it writes too late is refused. There is none by default.
func Timeout(limit time.Duration) HandlerOption {
	return policyOption(func(p *topology.Policy) {
		if p.Timeout = limit; limit <= 0 {
			p.Errorf("listener.Timeout(%v): it must be positive", limit)
		}
	})
}

// RetryAfter marks an error with the pause before the next attempt in place, as
// when a server has said how long to wait. It returns nil for nil.
func RetryAfter(pause time.Duration, err error) error {
	if err == nil {
		return nil
	}
	return &failure.Error{Kind: failure.HandlerError, Err: err, After: max(pause, time.Millisecond)}
}

// DeadLetterIf sends the dead letters for which takes reports true to a topic of their own, whose
// name may have {topic} in it for the record's. The first that does wins, and the rest go to the
// usual topic. The cause is one of HandlerError, Panic, Timeout, Permanent, Undecodable, Unroutable
// and Late.
func DeadLetterIf(topic string, takes func(cause string, err error) bool) Option {
	return topology.Option(func(d *topology.Declaration) {
		if err := plan.CheckDeadLetterTopic(topic); err != nil {
			d.Errorf("listener.DeadLetterIf: %w", err)
		} else if takes == nil {
			d.Errorf("listener.DeadLetterIf(%q) has no function", topic)
		}
		d.Diversions = append(d.Diversions, plan.Diversion{Topic: topic, Takes: func(failed *failure.Error) bool { return takes(string(failed.Kind), failed.Err) }})
	})
}

// Permanent marks an error that no retry can cure, so that the record goes to
// the dead-letter topic at once. It returns nil for nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return failure.New(failure.Permanent, err)
}
