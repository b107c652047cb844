package listenertest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/devkit/broker"
	"github.com/headwater/headwater/internal/devkit/inspect"
	"github.com/headwater/headwater/internal/environ"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/topology"
)

// patience bounds each wait for the broker. Only a failing test waits this long.
const patience = time.Minute

// embedded is the embedded broker, with the app's own engines.
type embedded struct {
	rig     *topology.Rig
	env     *topology.Environment
	options []kgo.Opt
	client  *kgo.Client
}

func startEmbedded(t testing.TB, rig *topology.Rig) *embedded {
	t.Helper()
	b, err := broker.Start(broker.Config{})
	if err != nil {
		t.Fatalf("listenertest: %v", err)
	}
	t.Cleanup(b.Close)
	e := &embedded{rig: rig, options: []kgo.Opt{kgo.SeedBrokers(b.Addr()), kgo.DisableClientMetrics(), kgo.ProducerLinger(0),
		kgo.ProducerBatchMaxBytes(maxRecordBytes), kgo.MetadataMinAge(10 * time.Millisecond)}}
	if e.client, err = kgo.NewClient(e.options...); err != nil {
		t.Fatalf("listenertest: %v", err)
	}
	t.Cleanup(e.client.Close)
	// A developer's own settings must not lead a test to a real cluster.
	for name := range environ.Read() {
		if strings.HasPrefix(name, "KAFKA_") {
			rig.Env[name] = ""
		}
	}
	maps.Copy(rig.Env, map[string]string{
		"KAFKA_BROKERS": b.Addr(), "KAFKA_PARTITIONS": "1", "COMMIT_INTERVAL": "5ms", "STATE_DIR": t.TempDir(),
		"KAFKA_PROPERTY_FETCH_WAIT_MAX_MS": "10", "KAFKA_PROPERTY_TOPIC_METADATA_REFRESH_INTERVAL_MS": "250",
	})
	return e
}

func (e *embedded) run(ctx context.Context, a *App, started func()) error {
	e.env = a.env
	started()
	<-ctx.Done()
	return nil
}

func (e *embedded) write(ctx context.Context, topic string, r record.Record) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	out := &kgo.Record{Topic: e.env.FullName(topic), Timestamp: r.Timestamp, Key: r.Key, Value: r.Value}
	for _, h := range r.Headers {
		out.Headers = append(out.Headers, kgo.RecordHeader{Key: h.Name, Value: h.Value})
	}
	// The app does not create the topics that a pattern matches.
	if _, err := kadm.NewClient(e.client).CreateTopic(ctx, 1, 1, nil, out.Topic); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return err
	}
	return e.client.ProduceSync(ctx, out).FirstErr()
}

func (e *embedded) read(ctx context.Context, topic string) (records []*record.Record, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	spans, err := inspect.Spans(ctx, kadm.NewClient(e.client), e.env.FullName(topic))
	if err != nil {
		return nil, err
	}
	reader, err := inspect.NewReader(e.env.FullName(topic), e.options...)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	err = reader.ReadThrough(ctx, spans, func(in *kgo.Record) {
		r := &record.Record{Offset: in.Offset, Timestamp: in.Timestamp, Key: in.Key, Value: in.Value}
		r.Topic, r.Partition = in.Topic, in.Partition
		for _, h := range in.Headers {
			r.Headers = append(r.Headers, record.Header{Name: h.Key, Value: h.Value})
		}
		records = append(records, r)
	})
	return records, err
}

// settle needs two quiet rounds with no progress between them: one listener may
// write to another that was asked before it.
func (e *embedded) settle(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for last := int64(-1); ; {
		quiet, progress := true, int64(0)
		for _, ask := range e.rig.Quiet {
			q, p := ask(ctx)
			quiet, progress = quiet && q, progress+p
		}
		if quiet && progress == last {
			return nil
		} else if last = progress; quiet {
			continue
		}
		last = -1
		select {
		case <-time.After(2 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("the listeners were still at work after %v", patience)
		}
	}
}
