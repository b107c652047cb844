package api_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

func denyProduce(request kmsg.Request) (kmsg.Response, error, bool) {
	response := request.ResponseKind().(*kmsg.ProduceResponse)
	for _, topic := range request.(*kmsg.ProduceRequest).Topics {
		response.Topics = append(response.Topics, kmsg.ProduceResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID,
			Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.TopicAuthorizationFailed.Code}}})
	}
	return response, nil, true
}

func TestEachErrorOfAProducerIsOfOneKind(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t, harness.Private())
	fake := k.Fake()
	want := func(kind, err error) {
		for _, other := range []error{listener.ErrBadRecord, listener.ErrRefused, listener.ErrUnavailable} {
			if errors.Is(err, other) != errors.Is(kind, other) {
				t.Errorf("got %v, want only the kind %q", err, kind)
			}
		}
	}
	err := app.RunContext(t.Context(), settings(k), listener.Produces[float64]("prices"),
		app.Job(func(ctx context.Context, prices listener.Producer[float64]) error {
			want(listener.ErrBadRecord, prices.Send(ctx, "k", math.NaN()))
			want(listener.ErrBadRecord, prices.Send(ctx, strings.Repeat("k", 2<<20), 1))
			fake.ControlKey(kmsg.Produce.Int16(), denyProduce)
			want(listener.ErrRefused, prices.Send(ctx, "k", 1))
			ended, end := context.WithCancel(ctx)
			end()
			want(listener.ErrUnavailable, prices.Send(ended, "k", 1))
			return nil
		}))
	if err != nil {
		t.Fatal(err)
	}
}
