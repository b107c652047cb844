package api_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

func newShareScene(t *testing.T) *harness.Kafka {
	if !harness.Franz {
		t.Skip("share groups need the franz-go client")
	}
	t.Parallel()
	k := harness.NewKafka(t, harness.Private())
	k.CreateTopic("in", 1)
	k.CreateTopic("out", 1)
	return k
}

// forwarding emits each value, unless before fails.
func forwarding(before func() error) fx.Option {
	return listener.For(func(out listener.Output[string]) *listener.Output[string] { return &out },
		listener.ShareGroup("queue"), listener.Topics("in"), listener.Emits[string]("out"),
		listener.OnEvery(func(out *listener.Output[string], ctx context.Context, value string) error {
			if err := before(); err != nil {
				return err
			}
			return out.Emit(ctx, "k", value)
		}))
}

func TestAShareGroupKeepsARecordWhoseOutputIsRefused(t *testing.T) {
	k := newShareScene(t)
	k.Produce("in", harness.Record("k", "kept"))
	var refusals atomic.Int32
	k.Fake().ControlKey(kmsg.Produce.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		if k.Fake().KeepControl(); refusals.Add(1) > 5 {
			return nil, nil, false
		}
		response := r.ResponseKind().(*kmsg.ProduceResponse)
		for _, topic := range r.(*kmsg.ProduceRequest).Topics {
			response.Topics = append(response.Topics, kmsg.ProduceResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID,
				Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.InvalidRecord.Code}}})
		}
		return response, nil, true
	})
	start(t, k, forwarding(func() error { return nil }))
	k.ReadAtLeast("out", 1)
}

func TestAShareGroupDeadLettersARecordBeforeTheBrokerDropsIt(t *testing.T) {
	k := newShareScene(t)
	k.Produce("in", harness.Record("k", "unlucky"))
	for range 3 {
		var called atomic.Bool
		stop := start(t, k, forwarding(func() error { called.Store(true); return errors.New("it is down") }))
		harness.Eventually(t, "a delivery", called.Load)
		stop()
	}
	start(t, k, forwarding(func() error { return errors.New("it is down") }))
	if cause := harness.Header(k.ReadAtLeast("in-dlt", 1)[0], "kafka_dlt-exception-message"); !strings.Contains(cause, "3 deliveries") {
		t.Errorf("the cause is %q", cause)
	}
}

func TestAShareGroupThatMayNotBeConfiguredMustBeSetUpRight(t *testing.T) {
	k := newShareScene(t)
	var allowed atomic.Bool
	k.Fake().ControlKey(kmsg.IncrementalAlterConfigs.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		k.Fake().KeepControl()
		response := r.ResponseKind().(*kmsg.IncrementalAlterConfigsResponse)
		response.Resources = []kmsg.IncrementalAlterConfigsResponseResource{{ErrorCode: kerr.GroupAuthorizationFailed.Code}}
		return response, nil, !allowed.Load()
	})
	service := forwarding(func() error { return nil })
	if err := app.RunContext(t.Context(), service, settings(k)); err == nil || !strings.Contains(err.Error(), "share.auto.offset.reset=earliest") {
		t.Fatalf("it ended with: %v", err)
	}

	allowed.Store(true)
	k.Produce("in", harness.Record("k", "first"))
	stop := start(t, k, service)
	k.ReadAtLeast("out", 1)
	stop()
	allowed.Store(false)
	k.Begin().Produce("in", harness.Record("k", "aborted")).Abort()
	k.Produce("in", harness.Record("k", "second"))
	start(t, k, service)
	if got := string(k.ReadAtLeast("out", 2)[1].Value); got != "second" {
		t.Errorf("it has handled %s", got)
	}
}
