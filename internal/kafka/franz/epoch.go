package franz

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/internal/record"
)

// ledBy points the cursor at a leader, unless that cannot have its log: it leads another topic of
// the same name, or was replaced before the records that have been read.
func (c cursor) ledBy(l leader) cursor {
	if c.topicID != "" && (l.topicID != "" && l.topicID != c.topicID || l.epoch != 0 && l.epoch < c.lastEpoch) {
		l = noLeader
	}
	c.leader, c.source = l, l.id
	return c
}

// unchecked reports whether the leader has yet to say that it has all that was read from earlier ones.
func (c *cursor) unchecked() bool {
	return c.lastEpoch != 0 && c.leader.epoch > max(c.lastEpoch, c.checked)
}

// checkEpochs moves each cursor back to where its leader's log parts from the one that was read, if it does.
func (r *reader) checkEpochs(ctx context.Context, broker int32, cursors []*cursor) {
	request, asked := kmsg.NewPtrOffsetForLeaderEpochRequest(), map[record.TopicPartition]*cursor{}
	request.ReplicaID = -1
	for i, c := range cursors {
		if asked[c.TopicPartition] = c; i == 0 || c.Topic != cursors[i-1].Topic {
			request.Topics = append(request.Topics, kmsg.OffsetForLeaderEpochRequestTopic{Topic: c.Topic})
		}
		t := &request.Topics[len(request.Topics)-1]
		t.Partitions = append(t.Partitions, kmsg.OffsetForLeaderEpochRequestTopicPartition{
			Partition: c.Partition, CurrentLeaderEpoch: c.leader.epoch.Number(), LeaderEpoch: c.lastEpoch.Number(),
		})
	}
	response, err := request.RequestWith(ctx, r.client.Broker(int(broker)))
	if ctx.Err() != nil {
		return
	} else if err != nil {
		r.notice("comparing logs with a new leader", fmt.Errorf("broker %d: %w", broker, err))
		response = &kmsg.OffsetForLeaderEpochResponse{}
	}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			c := asked[record.TopicPartition{Topic: t.Topic, Partition: p.Partition}]
			if err := kerr.ErrorForCode(p.ErrorCode); c != nil && err == nil {
				next := *c
				if next.checked = c.leader.epoch; p.EndOffset >= 0 && p.EndOffset < c.offset {
					next.offset = p.EndOffset
				}
				r.advance(c, next, nil, -1)
			} else if c != nil && !kerr.IsRetriable(err) {
				r.notice("comparing logs with a new leader", fmt.Errorf("%s: %w", c.TopicPartition, err))
			}
		}
	}
	// This leaves alone those that have just been replaced.
	for _, c := range cursors {
		r.retry(c)
	}
}
