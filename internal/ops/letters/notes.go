package letters

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/headwater/headwater/internal/record"
)

// A note says that a letter has been replayed or dismissed. docs/stored-formats.md describes the
// format, which later releases must read.
const (
	// NotesSuffix follows a dead-letter topic's name in that of its notes. It ends as a changelog's
	// name does, so that no topic pattern matches it.
	NotesSuffix = "-replays-changelog"
	noteKeyV1   = "1/%d/%d/%d"
)

type noteV1 struct {
	Group      string    `json:"group"`
	ReplayedAt time.Time `json:"replayed_at"`
	// A release that does not know Dismissed takes the letter for replayed, and so leaves it alone too.
	Dismissed bool `json:"dismissed,omitempty"`
}

// identity includes the time, because a recreated topic uses its offsets again.
type identity struct {
	ID
	millis int64
}

func identify(r *record.Record) identity {
	return identity{ID{r.Partition, r.Offset}, r.Timestamp.UnixMilli()}
}

type notes map[identity]noteV1

func (t *Topic) notesTopic() string { return t.Name + NotesSuffix }

func (t *Topic) note(l Letter, group string, dismissed bool) (*record.Record, error) {
	id := identify(l.Record)
	value, err := json.Marshal(noteV1{group, time.Now().UTC().Truncate(time.Millisecond), dismissed})
	return &record.Record{TopicPartition: record.TopicPartition{Topic: t.cluster.Full(t.notesTopic())},
		Key: fmt.Appendf(nil, noteKeyV1, id.Partition, id.Offset, id.millis), Value: value}, err
}

// readNotes reads as far as extent says.
func (t *Topic) readNotes(ctx context.Context, extent func(context.Context, string) (Spans, error)) (notes, error) {
	settled := notes{}
	spans, err := extent(ctx, t.notesTopic())
	if errors.Is(err, ErrNoTopic) {
		return settled, nil
	} else if err != nil {
		return nil, err
	}
	return settled, t.cluster.Read(ctx, t.notesTopic(), spans, settled.apply)
}

// apply refuses a note that it cannot understand, since to skip it could replay a letter twice.
func (settled notes) apply(r *record.Record) error {
	var id identity
	var n noteV1
	_, err := fmt.Sscanf(string(r.Key), noteKeyV1, &id.Partition, &id.Offset, &id.millis)
	switch {
	case err == nil && r.Value == nil:
		delete(settled, id)
	case err == nil && json.Unmarshal(r.Value, &n) == nil && !n.ReplayedAt.IsZero():
		settled[id] = n
	default:
		return fmt.Errorf("%s has a note at offset %d that is not of version 1: use a newer headwater", r.Topic, r.Offset)
	}
	return nil
}
