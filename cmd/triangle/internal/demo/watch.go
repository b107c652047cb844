package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/handlers/triangle"
	"github.com/headwater/headwater/internal/devkit/inspect"
)

const refresh = 50 * time.Millisecond

// inputs has each group's topic.
var inputs = map[string]string{triangle.SmootherGroup: triangle.PositionsTopic, triangle.JoinerGroup: triangle.JoinerTopic}

// sample is one look at the positions, in stream time: how much the monitors have sent,
// and how much of that the smoother has not committed.
type sample struct {
	at        time.Time
	sent, lag time.Duration
}

// until asks until done holds or fails, or a process does.
func (s *stage) until(ctx context.Context, done func() (bool, error)) error {
	tick := time.NewTicker(refresh)
	defer tick.Stop()
	for {
		if err := s.check(ctx); err != nil {
			return err
		} else if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-tick.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// watch takes samples until done holds, and returns the last.
func (s *stage) watch(ctx context.Context, done func(sample) bool) (now sample, err error) {
	streamTime := func(positions int64) time.Duration { return time.Duration(positions) * time.Second / 3 }
	err = s.until(ctx, func() (bool, error) {
		commits, commitsErr := inspect.Commits(ctx, s.admin, triangle.SmootherGroup, triangle.PositionsTopic)
		spans, spansErr := inspect.Spans(ctx, s.admin, triangle.PositionsTopic)
		if err := errors.Join(commitsErr, spansErr); err != nil {
			return false, err
		}
		var sent, lag int64
		for partition, span := range spans {
			sent, lag = sent+span.End, lag+span.End-max(0, commits[partition].At)
		}
		now = sample{time.Now(), streamTime(sent), streamTime(lag)}
		s.samples = append(s.samples, now)
		return done(now), nil
	})
	return now, err
}

// waitOwned waits until both listeners have their partitions.
func (s *stage) waitOwned(ctx context.Context) error {
	return s.until(ctx, func() (bool, error) {
		for group, topic := range inputs {
			if members, err := inspect.Members(ctx, s.client, group); len(members) == 0 || len(members[0].Partitions[topic]) == 0 {
				return false, err
			}
		}
		return true, nil
	})
}

// waitJoined waits until the joiner has all that it has been fed so far. Its lag never ends, since marks keep coming.
func (s *stage) waitJoined(ctx context.Context) error {
	spans, err := inspect.Spans(ctx, s.admin, triangle.JoinerTopic)
	if err != nil {
		return err
	}
	return s.until(ctx, func() (bool, error) {
		commits, err := inspect.Commits(ctx, s.admin, triangle.JoinerGroup, triangle.JoinerTopic)
		for partition, span := range spans {
			if commits[partition].At < span.End {
				return false, err
			}
		}
		return true, err
	})
}

// readAll decodes a topic's committed records.
func readAll[T any](ctx context.Context, s *stage, topic string, into *[]T) error {
	spans, err := inspect.Spans(ctx, s.admin, topic)
	if err != nil {
		return err
	}
	reader, err := inspect.NewReader(topic, kgo.SeedBrokers(s.broker.Addr()))
	if err != nil {
		return err
	}
	defer reader.Close()
	var garbled error
	err = reader.ReadThrough(ctx, spans, func(r *kgo.Record) {
		var value T
		if err := json.Unmarshal(r.Value, &value); err != nil {
			garbled = fmt.Errorf("offset %d of %s: %w", r.Offset, topic, err)
		}
		*into = append(*into, value)
	})
	return errors.Join(err, garbled)
}

func (s *stage) requireNoDeadLetters(ctx context.Context) error {
	for _, topic := range inputs {
		var letters []json.RawMessage
		if err := readAll(ctx, s, topic+"-dlt", &letters); err != nil {
			return err
		} else if len(letters) > 0 {
			return fmt.Errorf("%d records of %s were refused; the first is %s", len(letters), topic, letters[0])
		}
	}
	return nil
}
