package features_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/listener"
)

func TestRetryAndDeadLetterTopicsFollowTheSettingsAndTheFailure(t *testing.T) {
	errFraud := errors.New("fraud")
	for template, usual := range map[string][2]string{"{topic}.DLQ": {"in.DLQ", "other.DLQ"}, " dlq.${TOPIC} ": {"dlq.in", "dlq.other"}, "billing.DLQ": {"billing.DLQ", "billing.DLQ"}} {
		t.Run(template, func(t *testing.T) {
			both(t, func(t *testing.T, s *service, start starter) {
				a := start(app.Env(map[string]string{"KAFKA_PREFIX": "p.", "KAFKA_DEAD_LETTER_TOPIC": template, "KAFKA_RETRY_SUFFIX": ".again"}),
					s.on(listener.Topics("other"), listener.RetryTopics(time.Second),
						listener.DeadLetterIf("{topic}.invalid", func(cause string, _ error) bool { return cause == "Undecodable" }),
						listener.DeadLetterIf("fraud", func(_ string, err error) bool { return errors.Is(err, errFraud) }),
						listener.OnEvery(func(_ *service, _ context.Context, n int) error { return []error{errDown, errFraud}[n] }),
						listener.OnDeadLetter(func(s *service, ctx context.Context, r listener.Record) error {
							return s.note(ctx, r.Topic, " ", string(r.Value))
						})))
				for _, sent := range [][2]string{{"in", "0"}, {"other", "0"}, {"other", "1"}, {"in", "x"}} {
					a.Send(sent[0], "k", sent[1])
					a.Advance(time.Second)
				}
				s.want("p."+usual[0]+" 0", "p."+usual[1]+" 0", "p.fraud 1", "p.in.invalid x")
				equal(t, []string{"0", "1"}, values(a.Records("other.again")))
				equal(t, "0", values(a.DeadLetters("in"))[0])
			})
		})
	}
}

func TestAPatternNeverMatchesTopicsThatAreNamedOtherwise(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		s.fail(only("bad"))
		a := start(app.Env(map[string]string{"KAFKA_DEAD_LETTER_TOPIC": "{topic}.DLQ"}), listener.For(s.self, listener.Group("g"),
			listener.TopicPattern(`orders\..*`), listener.Retry(listener.Backoff{Attempts: 1}), listener.OnEvery((*service).Handle),
			listener.OnDeadLetter(func(s *service, ctx context.Context, r listener.Record) error { return s.note(ctx, r.Topic) })))
		a.Send("orders.web", "k", "bad")
		a.Send("orders.shop", "k", "good")
		s.want("bad", "orders.web.DLQ", "good")
	})
}
