package features_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/listener"
)

func shout(s *service, ctx context.Context, text string) (*string, error) {
	if text == "quiet" {
		return nil, nil
	}
	return new(strings.ToUpper(text)), s.Handle(ctx, text)
}

func TestAResultGoesWhereTheRequestSaysIfThatIsAllowed(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		a := start(s.on(listener.RespondToEvery(shout, listener.ReplyTo("r1"), listener.ReplyTo("r2"), listener.SendTo("rest"))))
		a.Send("in", "k", "a", header("kafka_replyTopic", "r2"), header("kafka_correlationId", "\x00\xff"), header("kafka_replyPartition", "\x00\x00\x00\x00"))
		a.Send("in", "k", "b")
		a.Send("in", "k", "quiet")
		a.Send("in", "k", "elsewhere", header("kafka_replyTopic", "secrets"))
		a.Send("in", "k", "no number", header("kafka_replyTopic", "r1"), header("kafka_replyPartition", "1"))
		a.Send("in", "k", "no partition", header("kafka_replyTopic", "r1"), header("kafka_replyPartition", "\x00\x00\x00\x09"))
		s.want("a", "b", "no partition")

		reply := a.Records("r2")[0]
		equal(t, []string{"k", `"A"`, "\x00\xff"}, []string{string(reply.Key), string(reply.Value), string(reply.Header("kafka_correlationId"))})
		equal(t, []string{`"B"`}, values(a.Records("rest")))
		equal(t, nil, values(a.Records("r1")))
		equal(t, []string{"elsewhere", "no number", "no partition"}, values(a.DeadLetters("in")))
	})
}

type asker struct {
	*service
	listener.Requester[string, *string]
}

func (a asker) Ask(ctx context.Context, text string) error {
	reply, err := a.Request(ctx, "k", text)
	if err != nil {
		return err
	}
	return a.Handle(ctx, *reply)
}

func TestAHandlerCanWaitForAReplyAndNoReplyIsATimeout(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		var requester listener.Requester[string, *string]
		a := start(fx.Populate(&requester), listener.Requests[string, *string]("in", "replies"), listener.Requests[int, int]("in", "replies"),
			s.on(listener.RespondToEvery(shout, listener.ReplyTo("replies"))),
			listener.For(func(r listener.Requester[string, *string]) asker { return asker{s, r} }, listener.Group("service"), listener.Topics("questions"), listener.OnEvery(asker.Ask)))
		a.Send("replies", "k", "junk for someone else", header("kafka_correlationId", "other"))
		a.Send("questions", "k", "hello")
		s.want("hello", `"HELLO"`)

		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		if _, err := requester.Request(ctx, "k", "quiet"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}
