package workload

import (
	"context"
	"net/http/httptest"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/order"
	"github.com/headwater/headwater/bench/internal/result"
	"github.com/headwater/headwater/bench/internal/rig"
	"github.com/headwater/headwater/internal/format/registry"
)

// formats is dispatch with the orders in Avro and in Protobuf.
func formats(ctx context.Context, b *Bench) (_ sizes, entries []entry, _ error) {
	records := b.size(1_500_000, 20_000)
	for _, format := range []meter.Format{meter.Avro, meter.Protobuf} {
		topic, err := b.newTopic(ctx)
		if err != nil {
			return nil, nil, err
		}
		var source order.Source
		err = b.Broker.Fill(ctx, times(records, func(int) *kgo.Record {
			o := source.Next(0)
			o.Value = o.In(format)
			return orderRecord(topic, o)
		}))
		if err != nil {
			return nil, nil, err
		}
		backlog := orderBacklog{topic: topic, records: records, digest: source.Digest.Sum(), format: format}
		entries = append(entries,
			entry{"headwater in " + string(format), rig.Headwater, backlog.drainWithRegistry},
			entry{"spring in " + string(format), rig.Spring, backlog.drainWithRegistry})
	}
	return sizes{"records": records, "Spring threads": b.SpringThreads}, entries, nil
}

func (o orderBacklog) drainWithRegistry(ctx context.Context, t *trial) (result.Figures, error) {
	schemas := registry.NewMemory()
	for _, schema := range order.Schemas {
		schemas.Add(sr.SubjectSchema{Subject: o.topic + "-value", Schema: schema})
	}
	server := httptest.NewServer(schemas)
	defer server.Close()
	o.registry = server.URL
	o.settings = []string{"SCHEMA_REGISTRY_URL=" + server.URL, "SPRING_KAFKA_CONSUMER_VALUEDESERIALIZER=bench.Framed$" + string(o.format)}
	return o.drain(ctx, t)
}
