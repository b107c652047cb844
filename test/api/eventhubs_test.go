package api_test

import (
	"context"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

// playEventHubs refuses each request with a batch in any compression but gzip.
func playEventHubs(k *harness.Kafka, refusal *kerr.Error) {
	const gzip, codecBits = 1, 7
	fake := k.Fake()
	fake.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response, refused := request.ResponseKind().(*kmsg.ProduceResponse), false
		for _, topic := range request.(*kmsg.ProduceRequest).Topics {
			answer := kmsg.ProduceResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID}
			for _, p := range topic.Partitions {
				var batch kmsg.RecordBatch
				refused = refused || batch.ReadFrom(p.Records) == nil && batch.Attributes&codecBits > gzip
				own := kmsg.NewProduceResponseTopicPartition()
				own.Partition, own.ErrorCode = p.Partition, refusal.Code
				answer.Partitions = append(answer.Partitions, own)
			}
			response.Topics = append(response.Topics, answer)
		}
		fake.KeepControl()
		return response, nil, refused
	})
}

func TestARefusedCompressionStopsTheServiceWithTheSettingThatCuresIt(t *testing.T) {
	t.Parallel()
	for _, refusal := range []*kerr.Error{kerr.UnsupportedForMessageFormat, kerr.UnsupportedCompressionType} {
		for _, guarantee := range [][]listener.Option{nil, {listener.ExactlyOnce()}} {
			k := harness.NewKafka(t, harness.Private())
			k.CreateTopic("orders", 1)
			k.Produce("orders", harness.Record("a", "1"))
			playEventHubs(k, refusal)
			type relay struct{ out listener.Output[[]byte] }
			module := listener.For(func(out listener.Output[[]byte]) relay { return relay{out} }, append(guarantee,
				listener.Group("g"), listener.Topics("orders"), listener.Emits[[]byte]("out"),
				listener.OnEvery(func(r relay, ctx context.Context, _ string) error { return r.out.Emit(ctx, "k", make([]byte, 2000)) }))...)
			wantRefusal(t, k, fx.Options(module, app.Env(map[string]string{"SHUTDOWN_TIMEOUT": "2s"})), "KAFKA_PROPERTY_COMPRESSION_TYPE")

			stop := start(t, k, fx.Options(module, app.Env(map[string]string{"KAFKA_PROPERTY_COMPRESSION_TYPE": "gzip"})))
			k.ReadAtLeast("out", 1)
			stop()
		}
	}
}
