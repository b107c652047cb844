package lag

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/cmd/headwater/internal/wire"
	"github.com/headwater/headwater/internal/devkit/inspect"
	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/plan"
)

const (
	// mostMarks is more offsets than a step that reads leaves uncommitted. A longer lag stands as it is.
	mostMarks = 20_000
	// markWait is for the transaction that has written the last marks. One that stays open does hold the step up.
	markWait = 3 * time.Second
)

// passMarks has the lag of a step's partitions begin at their first record. The listeners before a step keep writing
// marks, which it reads at once but commits only now and then. A partition with no owner is behind with its marks too.
func passMarks(ctx context.Context, c *remote.Cluster, topic string, partitions []Partition) error {
	unread, lags := remote.Spans{}, map[int32]int64{}
	for _, p := range partitions {
		if strings.HasSuffix(topic, plan.StepSuffix) && p.Owner != nil && p.Lag > 0 && p.Lag <= mostMarks {
			unread[p.Partition] = inspect.Span{Start: p.End - p.Lag, End: p.End}
		}
	}
	brief, cancel := context.WithTimeout(ctx, markWait)
	defer cancel()
	quiet := *c
	quiet.Progress = func(string, int64, int64) {}
	err := quiet.Read(brief, topic, unread, func(r *kgo.Record) error {
		if order.IsMark(wire.Plain(r)) {
			return nil
		}
		lags[r.Partition] = unread[r.Partition].End - r.Offset
		return remote.ErrNextPartition
	})
	for i := range partitions {
		switch p := &partitions[i]; {
		case unread[p.Partition] == inspect.Span{}:
		case err == nil:
			p.Lag = lags[p.Partition]
		case remote.Denied(err):
			p.Unknown = "it takes Read on " + topic + " to tell a step's records from its marks"
		case ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded):
			return err
		}
	}
	return nil
}
