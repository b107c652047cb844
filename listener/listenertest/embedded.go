package listenertest

import (
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/devkit/broker"
	"github.com/headwater/headwater/internal/devkit/inspect"
	"github.com/headwater/headwater/internal/environ"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/record"
)

// embedded is the embedded broker.
type embedded struct {
	app     *App
	addr    string
	options []kgo.Opt
	client  *kgo.Client
}

func startEmbedded(a *App) *embedded {
	const maxRecordBytes = 1_048_588
	t := a.t
	t.Helper()
	b, err := broker.Start(broker.Config{})
	if err != nil {
		t.Fatalf("listenertest: %v", err)
	}
	t.Cleanup(b.Close)
	e := &embedded{app: a, addr: b.Addr(), options: []kgo.Opt{kgo.SeedBrokers(b.Addr()), kgo.DisableClientMetrics(), kgo.ProducerLinger(0),
		kgo.ProducerBatchMaxBytes(maxRecordBytes), kgo.MetadataMinAge(10 * time.Millisecond)}}
	if e.client, err = kgo.NewClient(e.options...); err != nil {
		t.Fatalf("listenertest: %v", err)
	}
	t.Cleanup(e.client.Close)
	return e
}

func (e *embedded) prepare(rig *topology.Rig) {
	// A developer's own settings must not lead a test to a real cluster.
	for name := range environ.Read() {
		if strings.HasPrefix(name, "KAFKA_") {
			rig.Env[name] = ""
		}
	}
	maps.Copy(rig.Env, map[string]string{
		"KAFKA_BROKERS": e.addr, "KAFKA_PARTITIONS": "1", "COMMIT_INTERVAL": "5ms",
		"KAFKA_PROPERTY_FETCH_WAIT_MAX_MS": "10", "KAFKA_PROPERTY_TOPIC_METADATA_REFRESH_INTERVAL_MS": "250",
	})
}

func (e *embedded) write(ctx context.Context, topic string, r record.Record) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	out := &kgo.Record{Topic: e.app.env.FullName(topic), Timestamp: r.Timestamp, Key: r.Key, Value: r.Value}
	for _, h := range r.Headers {
		out.Headers = append(out.Headers, kgo.RecordHeader{Key: h.Name, Value: h.Value})
	}
	// The app does not create the topics that a pattern matches.
	if _, err := kadm.NewClient(e.client).CreateTopic(ctx, 1, 1, nil, out.Topic); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return err
	}
	return e.client.ProduceSync(ctx, out).FirstErr()
}

func (e *embedded) read(ctx context.Context, topic string) (records []record.Record, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	spans, err := inspect.Spans(ctx, kadm.NewClient(e.client), e.app.env.FullName(topic))
	if err != nil {
		return nil, err
	}
	reader, err := inspect.NewReader(e.app.env.FullName(topic), e.options...)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	err = reader.ReadThrough(ctx, spans, func(in *kgo.Record) {
		r := record.Record{Offset: in.Offset, Timestamp: in.Timestamp, Key: in.Key, Value: in.Value}
		r.Topic, r.Partition = in.Topic, in.Partition
		for _, h := range in.Headers {
			r.Headers = append(r.Headers, record.Header{Name: h.Key, Value: h.Value})
		}
		records = append(records, r)
	})
	return records, err
}
