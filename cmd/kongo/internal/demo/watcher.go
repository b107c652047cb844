package demo

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/handlers/kongo"
	"github.com/headwater/headwater/handlers/kongo/reference"
	"github.com/headwater/headwater/internal/devkit/inspect"
)

const (
	connectTimeout = 10 * time.Second
	// readBudget is how long one look spends reading new violations.
	readBudget = 50 * time.Millisecond
)

// watcher observes the cluster, and collects the committed violations.
type watcher struct {
	options                             []kgo.Opt
	client                              *kgo.Client
	admin                               *kadm.Client
	group, eventsTopic, violationsTopic string

	reader   *inspect.Reader
	reported []reference.Violation
	// garbled is the first record of the violations topic that did not decode.
	garbled error
}

func newWatcher(ctx context.Context, brokers, prefix string) (*watcher, error) {
	w := &watcher{
		group:           prefix + kongo.Group,
		eventsTopic:     prefix + kongo.EventsTopic,
		violationsTopic: prefix + kongo.ViolationsTopic,
		options: []kgo.Opt{
			kgo.SeedBrokers(strings.Fields(strings.ReplaceAll(brokers, ",", " "))...),
			kgo.ClientID("kongo-demo"),
			kgo.DisableClientMetrics(),
			kgo.MetadataMinAge(refresh),
			kgo.FetchMaxWait(refresh),
		},
	}
	client, err := kgo.NewClient(w.options...)
	if err != nil {
		return nil, fmt.Errorf("KAFKA_BROKERS: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if err := client.Ping(ctx); err != nil {
		client.Close()
		return nil, fmt.Errorf("cannot reach Kafka at %s (unset KAFKA_BROKERS to use the embedded broker): %w", brokers, err)
	}
	w.client, w.admin = client, kadm.NewClient(client)
	return w, nil
}

func (w *watcher) close() {
	if w.reader != nil {
		w.reader.Close()
	}
	w.client.Close()
}

func (w *watcher) look(ctx context.Context) (v view, err error) {
	v.topic = w.eventsTopic
	if v.commits, err = inspect.Commits(ctx, w.admin, w.group, w.eventsTopic); err != nil {
		return v, err
	}
	if v.spans, err = inspect.Spans(ctx, w.admin, w.eventsTopic); err != nil {
		return v, err
	}
	if v.members, err = inspect.Members(ctx, w.client, w.group); err != nil {
		return v, err
	}
	err = w.readNewViolations(ctx)
	v.violations = w.reported
	return v, err
}

// readNewViolations opens the reader only once a replica has created the
// topic: a client that finds it missing backs off for seconds.
func (w *watcher) readNewViolations(ctx context.Context) (err error) {
	if w.reader == nil {
		if _, err := inspect.Spans(ctx, w.admin, w.violationsTopic); err != nil {
			return err
		}
		if w.reader, err = inspect.NewReader(w.violationsTopic, w.options...); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, readBudget)
	defer cancel()
	for err == nil {
		err = w.reader.Poll(ctx, w.collect)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return nil
	}
	return err
}

func (w *watcher) collect(r *kgo.Record) {
	violation, err := reference.ParseViolation(eventType(r), r.Key, r.Value)
	if err != nil && w.garbled == nil {
		w.garbled = err
	}
	w.reported = append(w.reported, violation)
}

func eventType(r *kgo.Record) (value string) {
	for _, header := range r.Headers {
		if header.Key == "event-type" {
			value = string(header.Value)
		}
	}
	return value
}
