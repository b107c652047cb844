package engine

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// batch is the cuts of one commit.
type batch struct {
	cuts  []cut
	outs  []*record.Out
	bytes int
	// Positions has no commits if only the effects are to be written.
	kafka.Positions
}

// guarantee stores batches, at least once or exactly once. It belongs to one goroutine.
type guarantee interface {
	// prepare waits until a commit can be tried.
	prepare(ctx context.Context) error
	// limits are how many bytes of effects the next batch should have, and the longest that storing
	// it can take, which is 0 if that waits out an outage.
	limits() (bytes int, timeout time.Duration)
	// store reports whether the effects are written, which they can be although the positions
	// are not. Otherwise they are sent again, unless the error is [kafka.ErrUnknownOutcome].
	store(ctx context.Context, b batch) (written bool, _ error)
	close()
}

// atLeastOnce commits positions once the effects before them are acknowledged. Records have no
// timeout, because sending one again would reorder its key.
type atLeastOnce struct {
	member      kafka.Member
	newProducer func(cluster string) (kafka.Producer, error)
	// producers are by cluster.
	producers map[string]kafka.Producer
}

func (*atLeastOnce) prepare(context.Context) error { return nil }

func (*atLeastOnce) limits() (int, time.Duration) { return math.MaxInt, 0 }

func (a *atLeastOnce) store(ctx context.Context, b batch) (written bool, err error) {
	// What is still queued for a partition that has gone must not follow its next owner's records.
	sending, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	for _, c := range b.cuts {
		if len(c.Outs) > 0 {
			defer context.AfterFunc(c.own.held, func() { cancel(kafka.ErrRebalancing) })()
		}
	}
	byCluster := map[string][]*record.Out{}
	for _, out := range b.outs {
		if !out.Stored {
			byCluster[out.Topic.Cluster] = append(byCluster[out.Topic.Cluster], out)
		}
	}
	for cluster, outs := range byCluster {
		if err := a.send(sending, cluster, outs); err != nil {
			return false, cmp.Or(context.Cause(sending), err)
		}
	}
	if len(b.Commits) > 0 {
		err = a.member.Commit(ctx, b.Positions)
	}
	return true, err
}

func (a *atLeastOnce) send(ctx context.Context, cluster string, outs []*record.Out) error {
	if a.producers[cluster] == nil {
		producer, err := a.newProducer(cluster)
		if err != nil {
			return err
		}
		a.producers[cluster] = producer
	}
	err := a.producers[cluster].Send(ctx, outs)
	if err != nil {
		a.producers[cluster].Close()
		delete(a.producers, cluster)
	}
	return err
}

func (a *atLeastOnce) close() {
	for _, p := range a.producers {
		p.Close()
	}
}
