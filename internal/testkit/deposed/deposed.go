// Package deposed has the embedded broker answer as a leader that was replaced and does not know it:
// with the metadata, the leader epochs and the logs of an earlier time.
//
// It may import franz-go, and nothing of Headwater's.
package deposed

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Leader is a broker as it was when it lost its partitions.
type Leader struct {
	cluster  *kfake.Cluster
	metadata *kmsg.MetadataResponse
	names    map[[16]byte]string
	logs     map[partition]log

	answering atomic.Bool
	answers   atomic.Int64
}

type partition struct {
	topic  string
	number int32
}

type log struct {
	kmsg.FetchResponseTopicPartition
	epoch int32
}

// Replace gives each partition of a cluster with one broker a new leader epoch. It returns the
// former leader, which is silent so far.
func Replace(ctx context.Context, cluster *kfake.Cluster, client *kgo.Client) (_ *Leader, err error) {
	l := &Leader{cluster: cluster, names: map[[16]byte]string{}, logs: map[partition]log{}}
	if l.metadata, err = kmsg.NewPtrMetadataRequest().RequestWith(ctx, client); err != nil {
		return nil, err
	}
	for _, t := range l.metadata.Topics {
		l.names[t.TopicID] = *t.Topic
		for _, p := range t.Partitions {
			whole := kmsg.NewFetchRequestTopicPartition()
			whole.Partition, whole.PartitionMaxBytes = p.Partition, math.MaxInt32
			fetch := kmsg.NewPtrFetchRequest()
			fetch.IsolationLevel, fetch.SessionEpoch = 1, -1
			fetch.Topics = []kmsg.FetchRequestTopic{{Topic: *t.Topic, TopicID: t.TopicID, Partitions: []kmsg.FetchRequestTopicPartition{whole}}}
			fetched, err := fetch.RequestWith(ctx, client.Broker(int(p.Leader)))
			if err = errors.Join(err, cluster.MoveTopicPartition(*t.Topic, p.Partition, p.Leader)); err != nil {
				return nil, err
			}
			l.logs[partition{*t.Topic, p.Partition}] = log{fetched.Topics[0].Partitions[0], p.LeaderEpoch}
		}
	}
	for _, key := range []kmsg.Key{kmsg.Metadata, kmsg.Fetch, kmsg.ListOffsets, kmsg.OffsetForLeaderEpoch} {
		cluster.ControlKey(key.Int16(), l.answer)
	}
	return l, nil
}

// Answer has the former leader take all requests that read a log or ask who leads it, or none.
func (l *Leader) Answer(all bool) { l.answering.Store(all) }

// Answers counts the requests about logs that it has taken.
func (l *Leader) Answers() int64 { return l.answers.Load() }

func (l *Leader) answer(request kmsg.Request) (_ kmsg.Response, _ error, handled bool) {
	if !l.answering.Load() {
		return nil, nil, false
	}
	l.cluster.KeepControl()
	response := request.ResponseKind()
	switch request := request.(type) {
	case *kmsg.MetadataRequest:
		l.describe(request, response.(*kmsg.MetadataResponse))
		return response, nil, true
	case *kmsg.FetchRequest:
		l.fetch(request, response.(*kmsg.FetchResponse))
	case *kmsg.ListOffsetsRequest:
		l.listOffsets(request, response.(*kmsg.ListOffsetsResponse))
	case *kmsg.OffsetForLeaderEpochRequest:
		l.endEpochs(request, response.(*kmsg.OffsetForLeaderEpochResponse))
	}
	l.answers.Add(1)
	return response, nil, true
}

// find returns a log, or the code with which a client that believes in that epoch is refused.
func (l *Leader) find(topic string, number, epoch int32) (_ log, code int16) {
	found, known := l.logs[partition{topic, number}]
	switch {
	case !known:
		code = kerr.UnknownTopicOrPartition.Code
	case epoch > found.epoch:
		code = kerr.UnknownLeaderEpoch.Code
	case epoch >= 0 && epoch < found.epoch:
		code = kerr.FencedLeaderEpoch.Code
	}
	return found, code
}

func (l *Leader) describe(request *kmsg.MetadataRequest, response *kmsg.MetadataResponse) {
	response.Brokers, response.ClusterID, response.ControllerID = l.metadata.Brokers, l.metadata.ClusterID, l.metadata.ControllerID
	if request.Topics == nil {
		response.Topics = l.metadata.Topics
	}
	for _, asked := range request.Topics {
		t := kmsg.MetadataResponseTopic{Topic: asked.Topic, TopicID: asked.TopicID, ErrorCode: kerr.UnknownTopicOrPartition.Code}
		if i := slices.IndexFunc(l.metadata.Topics, func(t kmsg.MetadataResponseTopic) bool {
			return t.TopicID == asked.TopicID || asked.Topic != nil && *asked.Topic == *t.Topic
		}); i >= 0 {
			t = l.metadata.Topics[i]
		}
		response.Topics = append(response.Topics, t)
	}
}

func (l *Leader) fetch(request *kmsg.FetchRequest, response *kmsg.FetchResponse) {
	idle := true
	for _, t := range request.Topics {
		if t.Topic == "" {
			t.Topic = l.names[t.TopicID]
		}
		answers := kmsg.FetchResponseTopic{Topic: t.Topic, TopicID: t.TopicID}
		for _, p := range t.Partitions {
			found, code := l.find(t.Topic, p.Partition, p.CurrentLeaderEpoch)
			if code == 0 && p.FetchOffset > found.HighWatermark {
				code = kerr.OffsetOutOfRange.Code
			}
			answer := kmsg.NewFetchResponseTopicPartition()
			if answer.Partition, answer.ErrorCode, answer.RecordBatches = p.Partition, code, []byte{}; code == 0 {
				answer = found.from(p.FetchOffset)
			}
			idle = idle && code == 0 && len(answer.RecordBatches) == 0
			answers.Partitions = append(answers.Partitions, answer)
		}
		response.Topics = append(response.Topics, answers)
	}
	if idle {
		l.cluster.SleepControl(func() { time.Sleep(time.Duration(request.MaxWaitMillis) * time.Millisecond) })
		l.cluster.KeepControl()
	}
}

// from is the log from the batch with that offset on.
func (l log) from(offset int64) kmsg.FetchResponseTopicPartition {
	answer := l.FetchResponseTopicPartition
	answer.AbortedTransactions = slices.Clone(answer.AbortedTransactions)
	for len(answer.RecordBatches) > 0 {
		var batch kmsg.RecordBatch
		// The length follows the first offset, and counts what comes after it.
		size := 12 + binary.BigEndian.Uint32(answer.RecordBatches[8:])
		if batch.ReadFrom(answer.RecordBatches[:size]) != nil || batch.FirstOffset+int64(batch.LastOffsetDelta) >= offset {
			break
		}
		const control = 0x20
		if answer.RecordBatches = answer.RecordBatches[size:]; batch.Attributes&control != 0 {
			answer.AbortedTransactions = slices.DeleteFunc(answer.AbortedTransactions, func(a kmsg.FetchResponseTopicPartitionAbortedTransaction) bool {
				return a.ProducerID == batch.ProducerID && a.FirstOffset < batch.FirstOffset
			})
		}
	}
	answer.RecordBatches = append([]byte{}, answer.RecordBatches...)
	return answer
}

func (l *Leader) listOffsets(request *kmsg.ListOffsetsRequest, response *kmsg.ListOffsetsResponse) {
	const earliest = -2
	for _, t := range request.Topics {
		answers := kmsg.ListOffsetsResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			found, code := l.find(t.Topic, p.Partition, p.CurrentLeaderEpoch)
			answer := kmsg.ListOffsetsResponseTopicPartition{Partition: p.Partition, ErrorCode: code, Timestamp: -1, Offset: found.HighWatermark, LeaderEpoch: found.epoch}
			if p.Timestamp == earliest {
				answer.Offset = found.LogStartOffset
			}
			answers.Partitions = append(answers.Partitions, answer)
		}
		response.Topics = append(response.Topics, answers)
	}
}

// endEpochs lets all epochs up to its own last to the end of the log, and knows no later one.
func (l *Leader) endEpochs(request *kmsg.OffsetForLeaderEpochRequest, response *kmsg.OffsetForLeaderEpochResponse) {
	for _, t := range request.Topics {
		answers := kmsg.OffsetForLeaderEpochResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			found, code := l.find(t.Topic, p.Partition, p.CurrentLeaderEpoch)
			answer := kmsg.OffsetForLeaderEpochResponseTopicPartition{Partition: p.Partition, ErrorCode: code, LeaderEpoch: -1, EndOffset: -1}
			if p.LeaderEpoch <= found.epoch {
				answer.LeaderEpoch, answer.EndOffset = p.LeaderEpoch, found.HighWatermark
			}
			answers.Partitions = append(answers.Partitions, answer)
		}
		response.Topics = append(response.Topics, answers)
	}
}
