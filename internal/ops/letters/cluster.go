package letters

import (
	"context"
	"errors"
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// Spans are ranges of offsets in a topic, by partition.
type Spans map[int32]kafka.Bounds

// ErrNoTopic is wrapped by errors about a topic that is not there.
var ErrNoTopic = errors.New("does not exist")

// Cluster takes the names of topics without the prefix. Records have full names.
type Cluster interface {
	// Full returns the name that a topic or group has on the cluster.
	Full(name string) string
	// Spans returns all that a topic holds, up to its high watermarks.
	Spans(ctx context.Context, topic string) (Spans, error)
	// StableSpans end before the first open transaction, if the client can tell where that is.
	StableSpans(ctx context.Context, topic string) (Spans, error)
	// Read visits the committed records in the spans, in each partition's order.
	Read(ctx context.Context, topic string, spans Spans, visit func(*record.Record) error) error
	// EnsureCompacted creates a compacted topic of one partition if it is missing, as durable
	// as source, and refuses one from which retention would delete.
	EnsureCompacted(ctx context.Context, topic, source string) error
	// TakeOver returns once every earlier holder of the transactional id is fenced. The writer
	// will write to those topics.
	TakeOver(ctx context.Context, id string, timeout time.Duration, topics ...string) (Writer, error)
}

// Writer holds a transactional id.
type Writer interface {
	// Write stores the records in one transaction. After an error it must not be called again.
	Write(ctx context.Context, records []*record.Record) error
	Close()
}

// TooLargeError is a [Writer]'s refusal of one record.
type TooLargeError struct{ Record *record.Record }

func (e TooLargeError) Error() string { return "a record is too large for " + e.Record.Topic }

// await repeats a request about a topic that is known to exist, for up to half a minute.
// Some brokers may not have heard of a new topic yet.
func await[T any](ctx context.Context, request func() (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for {
		result, err := request()
		if err == nil || kafka.Denied(err) {
			return result, err
		}
		select {
		case <-ctx.Done():
			return result, err
		case <-time.After(100 * time.Millisecond):
		}
	}
}
