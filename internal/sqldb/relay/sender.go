package relay

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/headwater/headwater/internal/commit/inbox"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/record"
)

// Sender returns one that writes to the outbox, in a transaction, and for those topics alone.
func (r *Relay) Sender(tx *sql.Tx, topics map[string]bool) topology.Sender {
	return sender{r, tx, topics}
}

type sender struct {
	*Relay
	tx     *sql.Tx
	topics map[string]bool
}

// assumed stands in for a topic's facts until Kafka has answered, which an outbox must not wait for.
// The size is the brokers' default.
var assumed = record.Facts{MaxBytes: 1_048_588}

func (s sender) Send(ctx context.Context, name string, outs []*record.Out) error {
	if s.tx == nil {
		return kafka.WithKind(topology.ErrBadRecord, errors.New("an outbox needs a transaction, not nil"))
	} else if !s.topics[name] {
		return kafka.WithKind(topology.ErrBadRecord, fmt.Errorf("relay %s does not declare topic %s with database.Sends", s.name, name))
	}
	topic := s.clusters.Topic(name)
	if !topic.Known() {
		topic = &record.Topic{Name: topic.Name}
		topic.Learn(assumed)
	}
	for _, out := range outs {
		out.Topic = topic
		if err := out.Check(); err != nil {
			return kafka.WithKind(topology.ErrBadRecord, err)
		}
	}
	for i := range outs {
		if err := s.outbox.Add(ctx, s.tx, inbox.Encode(outs[i:i+1])); err != nil {
			return fmt.Errorf("writing to the outbox: %w", err)
		}
	}
	return nil
}
