package kafkatest

import (
	"cmp"
	"errors"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/testkit/harness"
)

var transactorCases = map[string]func(*fixture){
	"stores records and positions together": storesRecordsAndPositionsTogether,
	"stores nothing for a former owner":     storesNothingForAFormerOwner,
	"is fenced by its successor":            isFencedByItsSuccessor,
	"breaks on a record that is too large":  breaksOnARecordThatIsTooLarge,
	"admits an unknown outcome":             admitsAnUnknownOutcome,
	"asks for its commit past the timeout":  asksForItsCommitPastTheTimeout,
	"loses nothing after a lost answer":     losesNothingAfterALostAnswer,
}

// transacting returns a replica that holds the one partition of topic a, and topic out.
func (f *fixture) transacting(configs ...string) (*replica, record.TopicPartition, *record.Topic) {
	f.k.CreateTopic("a", 1)
	out, r := f.topic("out", 1, configs...), f.join("one")
	return r, r.holding(1)[0], out
}

func (r *replica) transactor(timeout time.Duration, topics ...*record.Topic) kafka.Transactor {
	t, err := r.NewTransactor(r.f.patient(), r.f.k.Name("g-1"), kafka.ProducerOptions{Topics: topics, Timeout: timeout})
	r.f.check(err)
	r.f.Cleanup(t.Close)
	return t
}

func storesRecordsAndPositionsTogether(f *fixture) {
	r, tp, out := f.transacting()
	t := r.transactor(time.Minute, out)
	// nexts has the offset after each transaction's last record, by that record's number.
	nexts, count := map[int]int64{}, 0
	for i, n := range []int{2, 0, 0, 1} {
		sent, p := outs(out, count, n), positions(int64(i+1), tp)
		f.check(t.Commit(f.patient(), sent, p))
		want(f, "commits", r.committed(tp), p.Commits)
		if count += n; n > 0 {
			nexts[count-1] = sent[n-1].Next
		}
	}
	stored := f.k.Read("out")
	want(f, "values", valuesOf(stored), valuesOf(numbered(0, 3)))
	for i, next := range nexts {
		want(f, "the offset after a record", next, stored[i].Offset+1)
	}
	want(f, "broken", t.Broken(), false)
}

func storesNothingForAFormerOwner(f *fixture) {
	r, tp, out := f.transacting()
	t := r.transactor(time.Minute, out)
	for lost, n := range []int{2, 0} {
		// The member is expelled after the client has noted its generation, so the broker must refuse.
		p := positions(7, tp)
		p.Owned = func() bool {
			f.expel("one")
			return true
		}
		want(f, "the commit of a former owner", t.Commit(f.patient(), outs(out, 100, n), p), kafka.ErrRebalancing)
		want(f, "broken", t.Broken(), false)
		r.until("a new assignment", func() bool { return r.lost == lost+1 && len(r.held) == 1 })
		want(f, "commits", r.committed(tp)[0].Offset, record.NoOffset)
	}
	f.check(t.Commit(f.patient(), outs(out, 0, 1), positions(1, tp)))
	want(f, "values", valuesOf(f.k.Read("out")), []string{"0"})
}

func isFencedByItsSuccessor(f *fixture) {
	r, tp, out := f.transacting()
	old, successor := r.transactor(time.Minute, out), r.transactor(time.Minute, out)
	if err := old.Commit(f.patient(), outs(out, 100, 1), positions(7, tp)); err == nil || !old.Broken() {
		f.Errorf("the commit of an earlier epoch: %v", err)
	}
	f.check(successor.Commit(f.patient(), outs(out, 0, 1), positions(1, tp)))
	want(f, "values", valuesOf(f.k.Read("out")), []string{"0"})
}

func breaksOnARecordThatIsTooLarge(f *fixture) {
	r, tp, out := f.transacting("max.message.bytes=4000")
	fine := f.topic("fine", 1)
	t := r.transactor(time.Minute, out, fine)
	sent := append(outs(fine, 100, 1), &record.Out{Topic: out, Value: noise(5000)})
	want(f, "the error", t.Commit(f.patient(), sent, positions(7, tp)), kafka.ErrTooLarge)
	want(f, "broken", t.Broken(), true)
	r.transactor(time.Minute, out)
	want(f, "records", len(f.k.Read("fine")), 0)
	want(f, "commits", r.committed(tp)[0].Offset, record.NoOffset)
}

func admitsAnUnknownOutcome(f *fixture) {
	fake := f.k.Fake()
	r, tp, out := f.transacting()
	var unanswered atomic.Bool
	fake.ControlKey(kmsg.EndTxn.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		unanswered.Store(true)
		return nil, nil, true
	})
	// On a busy machine the short timeout may end a transaction before its commit.
	harness.Eventually(f, "a commit without an answer", func() bool {
		t := r.transactor(time.Second, out)
		err := t.Commit(f.patient(), outs(out, 0, 1), positions(1, tp))
		if unanswered.Load() {
			want(f, "broken", t.Broken(), true)
		}
		return errors.Is(err, kafka.ErrUnknownOutcome)
	})
	// Another member would start from these, so they must not look settled.
	commits, _ := r.Committed(f.patient(), []record.TopicPartition{tp})
	for _, c := range commits {
		want(f, "a commit whose transaction has not been committed", c.Offset, record.NoOffset)
	}
}

// A coordinator's successor takes about as long to appear as a transaction may last.
func asksForItsCommitPastTheTimeout(f *fixture) {
	const timeout = 2 * time.Second
	fake := f.k.Fake()
	r, tp, out := f.transacting()
	firstAsked := map[int16]time.Time{}
	fake.ControlKey(kmsg.EndTxn.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		epoch, answer := request.(*kmsg.EndTxnRequest).ProducerEpoch, request.ResponseKind().(*kmsg.EndTxnResponse)
		if firstAsked[epoch] = cmp.Or(firstAsked[epoch], time.Now()); time.Since(firstAsked[epoch]) < timeout*5/4 {
			answer.ErrorCode = kerr.CoordinatorLoadInProgress.Code
		}
		return answer, nil, true
	})
	// On a busy machine the short timeout may end a transaction before its commit.
	harness.Eventually(f, "a commit that is answered late", func() bool {
		return r.transactor(timeout, out).Commit(f.patient(), outs(out, 0, 1), positions(1, tp)) == nil
	})
}

// The broker has stored the records of a transaction that then fails, but the client has not heard so.
// If the next one had their sequence numbers, the broker would drop its records as repeats.
func losesNothingAfterALostAnswer(f *fixture) {
	fake := f.k.Fake()
	r, tp, out := f.transacting()
	t := r.transactor(2*time.Second, out)
	lost := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.RequestTimedOut, Count: -1})
	busy := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.TxnOffsetCommit}, Err: kerr.CoordinatorLoadInProgress, Count: -1})
	outcome := make(chan error, 1)
	go func() { outcome <- t.Commit(f.patient(), outs(out, 1, 1), positions(2, tp)) }()
	harness.Eventually(f, "the record to be sent again", func() bool { return lost.Hits() > 1 || len(outcome) > 0 })
	refusal := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.TxnOffsetCommit}, Err: kerr.IllegalGeneration, Count: -1})
	if busy.Remove(); <-outcome == nil {
		f.Fatal("the transaction has committed")
	}
	lost.Remove()
	refusal.Remove()
	if t.Broken() {
		t = r.transactor(time.Minute, out)
	}
	f.check(t.Commit(f.patient(), outs(out, 1, 1), positions(2, tp)))
	want(f, "values", valuesOf(f.k.Read("out")), []string{"1"})
}
