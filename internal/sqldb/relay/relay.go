// Package relay moves an outbox's records to Kafka.
//
// A relay is an ordinary listener with a transaction. Its topic has one partition, and carries only
// notices that the outbox is not empty. For each notice the handler deletes some rows and emits their
// records. So the group picks one replica, the partition keeps the order, and the inbox makes it
// exactly once. A notice too many does no harm, and one that is lost is sent again.
package relay

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/commit/inbox"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/sqldb"
)

const (
	pollInterval = 100 * time.Millisecond
	// resendAfter is how long a notice may go unhandled before another is sent.
	resendAfter = 10 * time.Second
	// One notice takes this much, and at least one record.
	maxRecords, maxBytes = 500, 1 << 20
)

// Relay is safe for concurrent use.
type Relay struct {
	name     string
	outbox   sqldb.Outbox
	clusters *cluster.Set
	log      *zap.Logger

	owner atomic.Bool
	// noticed is when the notice that is still to be handled was sent, in Unix nanoseconds, or 0.
	noticed atomic.Int64
	notices atomic.Uint64
	// more has a signal if the last notice left rows behind.
	more chan struct{}
}

// New takes the relay's topic by its declared name.
func New(name string, outbox sqldb.Outbox, clusters *cluster.Set, log *zap.Logger) *Relay {
	return &Relay{name: name, outbox: outbox, clusters: clusters, log: log.With(zap.String("listener", name)), more: make(chan struct{}, 1)}
}

// Assigned is the listener's hook.
func (r *Relay) Assigned(context.Context, []record.TopicPartition) error {
	r.noticed.Store(0)
	r.owner.Store(true)
	return nil
}

// Revoked is the listener's hook.
func (r *Relay) Revoked(context.Context, []record.TopicPartition) error {
	r.owner.Store(false)
	r.outbox.Release()
	return nil
}

// Watch sends notices until ctx ends.
func (r *Relay) Watch(ctx context.Context) {
	for tick := time.Tick(pollInterval); ; {
		select {
		case <-tick:
		case <-r.more:
		case <-ctx.Done():
			return
		}
		if err := r.look(ctx); err != nil && ctx.Err() == nil {
			r.log.Warn("cannot relay the outbox; retrying", zap.Error(err))
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
		}
	}
}

func (r *Relay) look(ctx context.Context) error {
	if !r.owner.Load() {
		return nil
	}
	if waiting, err := r.outbox.Waiting(ctx); !waiting || time.Since(time.Unix(0, r.noticed.Load())) < resendAfter {
		return err
	}
	r.noticed.Store(time.Now().UnixNano())
	r.notices.Add(1)
	// One key keeps the order, even if someone has given the topic more partitions.
	ctx, cancel := context.WithTimeout(ctx, resendAfter)
	defer cancel()
	return r.clusters.Send(ctx, r.name, []*record.Out{{Partition: record.AnyPartition, Key: []byte("outbox"), Value: []byte("1")}})
}

// Settle implements topology.Engine, and in a test stands in for Watch.
func (r *Relay) Settle(ctx context.Context) (progress uint64, _ error) {
	err := r.look(ctx)
	return r.notices.Load(), err
}

// Busy implements topology.Engine. The listener's own engine knows.
func (*Relay) Busy() bool { return false }

// Forward handles a notice. It never gives up: a record that cannot be sent holds up those behind it.
func (r *Relay) Forward(ctx context.Context) error {
	c := call.From(ctx)
	declared := map[string]string{}
	find := func(full string) *record.Topic {
		for _, name := range c.Listener().Outputs {
			if topic := r.clusters.Topic(name); topic.Name == full {
				declared[full] = name
				return topic
			}
		}
		return nil
	}
	var stuck error
	room, bytes, full := min(c.MaxEffectBytes(), maxBytes), 0, false
	taken, err := r.outbox.Take(ctx, maxRecords, func(id int64, stored []byte) bool {
		outs, err := inbox.Decode(stored, find)
		switch {
		case err != nil:
		case len(outs) != 1:
			err = fmt.Errorf("it has %d records, not one", len(outs))
		case outs[0].Size() > c.MaxEffectBytes():
			err = fmt.Errorf("its record of %d bytes exceeds MAX_IN_FLIGHT_BYTES", outs[0].Size())
		case bytes > 0 && bytes+outs[0].Size() > room:
			full = true
		default:
			bytes, err = bytes+outs[0].Size(), c.Emit(declared[outs[0].Topic.Name], outs[0])
		}
		if err != nil {
			stuck = fmt.Errorf("row %d of headwater_outbox cannot be sent, and those behind it wait until it can or is deleted: %w", id, err)
		}
		return err == nil && !full
	})
	if err != nil {
		return err
	} else if taken == 0 && stuck != nil {
		return failure.New(failure.Unavailable, stuck)
	}
	if r.noticed.Store(0); full || taken == maxRecords {
		select {
		case r.more <- struct{}{}:
		default:
		}
	}
	return nil
}
