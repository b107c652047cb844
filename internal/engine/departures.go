package engine

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/process/deadletter"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/source"
)

// departures has the records that went on to a retry topic or the dead letters, and so wrote nothing where they
// failed. Each has the last attempt that it is known to have reached.
type departures map[firstPlace]int

// firstPlace is where a record was before it failed. The hash of its value tells it from one of a former topic of that name.
type firstPlace struct {
	record.TopicPartition
	offset int64
	value  uint64
}

func firstPlaceOf(r *record.Record) firstPlace {
	origin := deadletter.Read(r)
	return firstPlace{origin.TopicPartition, origin.Offset, xxhash.Sum64(r.Value)}
}

// has takes a record of the main topic, or of a retry topic.
func (d departures) has(r *record.Record, retried bool) bool {
	if retried {
		return d[firstPlaceOf(r)] > deadletter.Attempt(r)
	}
	return d[firstPlace{r.TopicPartition, r.Offset, xxhash.Sum64(r.Value)}] > 0
}

// departures reads the topics that a partition's records can have gone to, from an offset on.
func (l inboxLoader) departures(ctx context.Context, id record.TopicPartition, from int64) (departures, error) {
	listener, prefix, found := l.dispatcher.Listener, l.dispatcher.Prefix, departures{}
	topic, group := strings.TrimPrefix(id.Topic, prefix), prefix+cmp.Or(listener.Parent, listener.Group)
	for _, exit := range slices.Compact(listener.Exits(topic)) {
		final := slices.Contains(listener.DeadLetterTopics(topic), exit)
		err := l.scan(ctx, prefix+exit, func(r *record.Record) error {
			place, attempt := firstPlaceOf(r), math.MaxInt
			if !final {
				attempt = deadletter.Attempt(r)
			}
			if string(r.Header(deadletter.GroupHeader)) == group && (listener.ReadsRetries() || place.TopicPartition == id && place.offset >= from) {
				found[place] = max(found[place], attempt)
			}
			return nil
		})
		if final && errors.Is(err, kafka.ErrUnauthorized) {
			l.log.Warn("the dead letters cannot be read, so their records are tried again too", zap.Error(err))
		} else if err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (l inboxLoader) scan(ctx context.Context, topic string, visit func(*record.Record) error) error {
	bounds, err := source.Extent(ctx, l.admin, topic)
	if err != nil {
		return err
	}
	reader, err := l.connect(topic)
	if err != nil {
		return err
	}
	defer func() { _ = reader.Close() }() // It has only read.
	return source.Scan(ctx, reader, bounds, visit)
}
