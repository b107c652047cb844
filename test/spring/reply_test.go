package spring

import (
	"context"
	"testing"

	"go.uber.org/fx"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

type question struct {
	Total int `json:"total"`
}

type quote struct {
	Price int `json:"price"`
}

func TestRequestAndReplyWorkBothWays(t *testing.T) {
	k := newKafka(t, 3, "ask-go", "go-replies", "ask-spring", "spring-replies")
	spring := startSpring(t, k, "Replies", springJSON("question:interop.Replies$Question,quote:interop.Replies$Quote")...)
	var quotes listener.Requester[question, quote]
	startHeadwater(t, k,
		listener.For(new(notebook).self, listener.Group("go"), listener.Topics("ask-go"), listener.TypeHeader(listener.SpringTypeHeader),
			listener.Respond("question", func(_ *notebook, _ context.Context, q question) (quote, error) { return quote{2 * q.Total}, nil },
				listener.ReplyTo("go-replies", listener.SpringType("quote")))),
		listener.Requests[question, quote]("ask-spring", "spring-replies", listener.SpringType("question")),
		fx.Populate(&quotes),
	)

	spring.act("1", "2", "3", "4")
	expect(t, spring, "Quote[price=2]", "Quote[price=4]", "Quote[price=6]", "Quote[price=8]")

	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	for total := 1; total <= 4; total++ {
		if got, err := quotes.Request(ctx, "k", question{total}); err != nil || got.Price != 3*total {
			t.Errorf("Spring answered %d with %v, %v", total, got, err)
		}
	}
}
