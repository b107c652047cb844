package letters

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/cmd/headwater/internal/wire"
	"github.com/headwater/headwater/internal/devkit/inspect"
	"github.com/headwater/headwater/internal/handle/deadletter"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
)

// ID is a letter's place in its dead-letter topic, written PARTITION:OFFSET.
type ID struct {
	Partition int32
	Offset    int64
}

func (id ID) String() string { return fmt.Sprintf("%d:%d", id.Partition, id.Offset) }

// MarshalText is String.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads what String writes.
func (id *ID) UnmarshalText(text []byte) error {
	before, after, _ := strings.Cut(string(text), ":")
	partition, partitionErr := strconv.ParseUint(before, 10, 31)
	offset, offsetErr := strconv.ParseUint(after, 10, 62)
	if partitionErr != nil || offsetErr != nil {
		return fmt.Errorf("%q is not a dead letter's id: want PARTITION:OFFSET, such as 3:17", text)
	}
	*id = ID{int32(partition), int64(offset)}
	return nil
}

// Letter is one dead letter.
type Letter struct {
	ID     ID
	Record *kgo.Record
	// Failure has names as they are on the cluster.
	Failure deadletter.Letter
	// Topic and Group are those of Failure, without the prefix.
	Topic, Group string
	// Replayed is when that happened, or zero.
	Replayed time.Time
}

// failureHeaders start the names of those that failing, and an earlier replay, added.
var failureHeaders = []string{
	"kafka_dlt-", "kafka_original-", "kafka_exception-", "kafka_key-exception-", "retry_topic-", deadletter.ForGroupHeader, replayOfHeader,
}

// OwnHeaders returns those that the record's producer gave it.
func (l Letter) OwnHeaders() []kgo.RecordHeader {
	return slices.DeleteFunc(slices.Clone(l.Record.Headers), func(h kgo.RecordHeader) bool {
		return slices.ContainsFunc(failureHeaders, func(prefix string) bool { return strings.HasPrefix(h.Key, prefix) })
	})
}

// Stack returns the failure's stack trace, or "".
func (l Letter) Stack() string {
	for _, h := range slices.Backward(l.Record.Headers) {
		if strings.HasPrefix(h.Key, "kafka_") && strings.HasSuffix(h.Key, "exception-stacktrace") {
			return string(h.Value)
		}
	}
	return ""
}

// Selection picks the letters that meet all of its non-zero fields.
type Selection struct {
	IDs                   []ID
	Group, Cause, Message string
	Key                   *string
	Since, Until          time.Time
}

func (s Selection) takes(l Letter) bool {
	// A letter that names no group is taken for the given one only when picked by id.
	return (s.Group == "" || l.Group == s.Group || l.Group == "" && len(s.IDs) > 0) &&
		(s.Cause == "" || strings.EqualFold(l.Failure.Cause, s.Cause) || strings.HasSuffix(strings.ToLower(l.Failure.Cause), "."+strings.ToLower(s.Cause))) &&
		strings.Contains(l.Failure.Message, s.Message) &&
		(s.Key == nil || l.Record.Key != nil && string(l.Record.Key) == *s.Key) &&
		!l.Record.Timestamp.Before(s.Since) && (s.Until.IsZero() || l.Record.Timestamp.Before(s.Until))
}

// Topic is a dead-letter topic, up to where it ended when it was opened.
type Topic struct {
	// Name is its own, and Source that of the topic whose records failed.
	Name, Source string

	cluster *remote.Cluster
	spans   remote.Spans
}

// Open takes the name of a dead-letter topic, or that of its source.
func Open(ctx context.Context, c *remote.Cluster, name string) (*Topic, error) {
	source := strings.TrimSuffix(name, plan.DeadLetterSuffix)
	t := &Topic{Name: source + plan.DeadLetterSuffix, Source: source, cluster: c}
	var err error
	t.spans, err = c.Spans(ctx, t.Name)
	return t, err
}

// Each visits the selected letters, in each partition's order.
func (t *Topic) Each(ctx context.Context, s Selection, visit func(Letter) error) error {
	replayed, err := t.readNotes(ctx, t.cluster.Spans)
	if err != nil {
		return err
	}
	return t.each(ctx, s, replayed, visit)
}

func (t *Topic) each(ctx context.Context, s Selection, replayed notes, visit func(Letter) error) error {
	spans, unseen := t.spans, map[ID]bool{}
	if len(s.IDs) > 0 {
		spans = remote.Spans{}
	}
	for _, id := range s.IDs {
		if held := t.spans[id.Partition]; id.Offset < held.Start || id.Offset >= held.End {
			return t.missing(id)
		}
		span, ok := spans[id.Partition]
		if !ok {
			span.Start = id.Offset
		}
		spans[id.Partition], unseen[id] = inspect.Span{Start: min(span.Start, id.Offset), End: max(span.End, id.Offset+1)}, true
	}
	err := t.cluster.Read(ctx, t.Name, spans, func(r *kgo.Record) error {
		l := Letter{ID: ID{r.Partition, r.Offset}, Record: r, Replayed: replayed[identify(r)]}
		if len(s.IDs) > 0 && !unseen[l.ID] {
			return nil
		}
		delete(unseen, l.ID)
		l.Failure = deadletter.Read(&record.Record{Headers: wire.Headers(r)})
		l.Topic, _ = t.cluster.Short(l.Failure.Topic)
		if l.Group, _ = t.cluster.Short(l.Failure.Group); !s.takes(l) {
			return nil
		}
		return visit(l)
	})
	if err == nil && len(unseen) > 0 {
		return t.missing(slices.Collect(maps.Keys(unseen))[0])
	}
	return err
}

func (t *Topic) missing(id ID) error {
	return fmt.Errorf("%s has no dead letter %s", t.cluster.Full(t.Name), id)
}
