package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/ledger"
	"github.com/headwater/headwater/internal/task/partition"
)

// Report is a listener as the console shows it.
type Report struct {
	Listener *plan.Listener
	// Partitions are those of the whole group or, if Unreachable, this replica's.
	Partitions  []PartitionReport
	Unreachable error
	Stuck       []Stuck
	// Watermarks are those of this replica's partitions, earliest first.
	Watermarks []Watermark
	// Standby is set if the replica keeps a copy of the state of the others' partitions.
	Standby bool
}

// PartitionReport is one partition of the group.
type PartitionReport struct {
	record.TopicPartition
	// Owner is a client id, which [peer.Parse] takes apart, and Lag negative while unknown.
	Owner string
	Lag   int64
	// State is empty for another replica's: else loading, running, paused or leaving.
	State string
	// Restored is the share of its changelog that has been read, while it loads.
	Restored float64
	// Trouble is why it cannot be loaded, if so.
	Trouble string
}

// Stuck is a record that holds up its key.
type Stuck struct {
	Record *record.Record
	// Failures is 0 for a handler that has been Running long.
	Failures int
	Cause    string
	Err      error
	Running  time.Duration
	// Parked is set if the key's other records are left in Kafka meanwhile.
	Parked bool
}

// maxStuck bounds the list: in an outage every record is stuck.
const maxStuck = ledger.MaxParked

// Report asks the cluster about the group, for as long as ctx lasts.
func (e *Engine) Report(ctx context.Context) Report {
	e = e.current()
	return e.reportOver(e.groupPartitions(ctx))
}

// GroupID is the consumer group's name on the cluster.
func (e *Engine) GroupID() string { return e.group }

// OwnReport has only this replica's partitions, and asks no broker.
func (e *Engine) OwnReport() Report { return e.current().reportOver(nil, nil) }

func (e *Engine) reportOver(group []PartitionReport, unreachable error) Report {
	r := Report{Listener: e.listener, Partitions: group, Unreachable: unreachable, Standby: e.hasStandbys()}
	each(e.set.assigned(), func(o *assignedPartition) {
		for _, in := range o.inputs {
			i := slices.IndexFunc(r.Partitions, func(other PartitionReport) bool { return other.TopicPartition == in.ID })
			if i < 0 {
				i, r.Partitions = len(r.Partitions), append(r.Partitions, PartitionReport{TopicPartition: in.ID, Lag: -1})
			}
			own := &r.Partitions[i]
			own.Owner, own.State = e.clientID(), in.status()
			if o.Phase() == partition.Loading {
				own.Restored = float64(o.own.restored.Load()) / 1000
				if o.LoadErr != nil {
					own.Trouble = o.LoadErr.Error()
				}
			}
		}
	})
	slices.SortFunc(r.Partitions, func(a, b PartitionReport) int { return compare(a.TopicPartition, b.TopicPartition) })
	r.Stuck, r.Watermarks = e.stuck(), e.watermarks()
	return r
}

func compare(a, b record.TopicPartition) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
}

func (in *input) status() string {
	switch o := in.of; {
	case o.leaving:
		return "leaving"
	case o.Phase() != partition.Running:
		return "loading"
	case in.stalled:
		return "paused"
	}
	return "running"
}

func (e *Engine) groupPartitions(ctx context.Context) (all []PartitionReport, err error) {
	if e.listener.Shared {
		return nil, nil
	}
	ids, _, err := e.topics.Partitions(ctx)
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	owners, ownersErr := e.cluster.Admin.Owners(ctx, e.group)
	commits, commitsErr := e.cluster.Admin.Commits(ctx, e.group, ids)
	bounds, boundsErr := e.cluster.Admin.Bounds(ctx, ids)
	for _, id := range ids {
		p := PartitionReport{TopicPartition: id, Owner: owners[e.set.leader(id)], Lag: -1}
		if b, known := bounds[id]; known && commitsErr == nil {
			p.Lag = max(0, b.High-max(b.Low, commits[id]))
		}
		all = append(all, p)
	}
	return all, errors.Join(ownersErr, commitsErr, boundsErr)
}

// DeadLetter gives up on a record that is waiting after a failure, and reports whether there is one.
func (e *Engine) DeadLetter(id record.TopicPartition, offset int64) (found bool) {
	e = e.current()
	if in := e.set.input(id); in != nil {
		in.of.update(func() {
			if found = in.GiveUp(offset); found {
				e.log.Warn("dead-lettering a record at an operator's word", fieldsOf(id, zap.Int64("offset", offset))...)
			}
		})
	}
	return found
}

// stuck puts parked keys first, and then the longest running and most failed.
func (e *Engine) stuck() (all []Stuck) {
	each(e.set.all(), func(o *assignedPartition) {
		for _, turn := range o.Running() {
			if running := time.Since(turn.Noticed); !turn.Noticed.IsZero() && running > time.Second {
				all = append(all, Stuck{Record: turn.First, Running: running, Parked: o.IsParked(turn.First.Key)})
			}
		}
		for t := range o.Waiting() {
			if last, count := t.Trouble(); last != nil {
				all = append(all, Stuck{Record: t.Record, Failures: count, Cause: string(last.Kind), Err: last, Parked: o.IsParked(t.Record.Key)})
			}
		}
	})
	slices.SortFunc(all, func(a, b Stuck) int {
		if a.Parked != b.Parked {
			return map[bool]int{true: -1, false: 1}[a.Parked]
		}
		return cmp.Or(cmp.Compare(b.Running, a.Running), b.Failures-a.Failures,
			compare(a.Record.TopicPartition, b.Record.TopicPartition), cmp.Compare(a.Record.Offset, b.Record.Offset))
	})
	return all[:min(len(all), maxStuck)]
}
