package letters

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/cmd/headwater/internal/remote"
)

// A note says that a letter has been replayed. docs/cli.md describes the format,
// which later releases must read.
const (
	// notesSuffix ends as a changelog's name does, so that no topic pattern matches it.
	notesSuffix = "-replays-changelog"
	noteKeyV1   = "1/%d/%d/%d"
)

type noteV1 struct {
	Group      string    `json:"group"`
	ReplayedAt time.Time `json:"replayed_at"`
}

// identity includes the time, because a recreated topic uses its offsets again.
type identity struct {
	ID
	millis int64
}

func identify(r *kgo.Record) identity {
	return identity{ID{r.Partition, r.Offset}, r.Timestamp.UnixMilli()}
}

// notes say when each letter was replayed.
type notes map[identity]time.Time

func (t *Topic) notesTopic() string { return t.Name + notesSuffix }

func (t *Topic) note(l Letter, group string) (*kgo.Record, error) {
	id := identify(l.Record)
	value, err := json.Marshal(noteV1{group, time.Now().UTC().Truncate(time.Millisecond)})
	return &kgo.Record{Topic: t.cluster.Full(t.notesTopic()), Key: fmt.Appendf(nil, noteKeyV1, id.Partition, id.Offset, id.millis), Value: value}, err
}

// readNotes reads as far as extent says. A note that it cannot understand is an
// error, since to skip it could replay a letter twice.
func (t *Topic) readNotes(ctx context.Context, extent func(context.Context, string) (remote.Spans, error)) (notes, error) {
	replayed := notes{}
	spans, err := extent(ctx, t.notesTopic())
	if errors.Is(err, remote.ErrNoTopic) {
		return replayed, nil
	} else if err != nil {
		return nil, err
	}
	return replayed, t.cluster.Read(ctx, t.notesTopic(), spans, func(r *kgo.Record) error {
		var id identity
		var n noteV1
		_, err := fmt.Sscanf(string(r.Key), noteKeyV1, &id.Partition, &id.Offset, &id.millis)
		switch {
		case err == nil && r.Value == nil:
			delete(replayed, id)
		case err == nil && json.Unmarshal(r.Value, &n) == nil && !n.ReplayedAt.IsZero():
			replayed[id] = n.ReplayedAt
		default:
			return fmt.Errorf("%s has a note at offset %d that is not of version 1: use a newer headwater", r.Topic, r.Offset)
		}
		return nil
	})
}
