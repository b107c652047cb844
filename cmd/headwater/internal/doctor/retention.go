package doctor

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/cmd/headwater/internal/remote"
)

// nearRetention is the share of retention at which a lag is reported.
const nearRetention = 0.75

func (e *examination) checkRetention(ctx context.Context, topic string, spans remote.Spans, commits map[int32]int64) error {
	config, err := e.cluster.TopicConfig(ctx, topic)
	if policy := config["cleanup.policy"]; policy == "" {
		e.skip("lag-near-retention: the configuration of %s may not be read", topic)
		return err
	} else if !strings.Contains(policy, "delete") {
		return nil
	}
	var lost int64
	unread := remote.Spans{}
	for p, span := range spans {
		if commit, ok := commits[p]; ok {
			lost += max(0, span.Start-commit)
			span.Start = max(span.Start, commit)
		}
		if span.Start < span.End {
			unread[p] = span
		}
	}
	report := func(evidence string) {
		if evidence != "" {
			e.find("lag-near-retention", topic, evidence,
				"Raise the topic's retention now, then add replicas or WORKERS, or free the stuck key. `headwater lag` shows the time to catch up.")
		}
	}
	if lost > 0 {
		report("retention has already deleted " + display.Count(lost, "unread record"))
	}
	evidence, err := e.nearByAge(ctx, topic, unread, config.Number("retention.ms", -1))
	report(evidence)
	report(e.nearBySize(ctx, topic, spans, unread, config.Number("retention.bytes", -1)))
	return err
}

func (e *examination) nearByAge(ctx context.Context, topic string, unread remote.Spans, limitMillis int64) (evidence string, err error) {
	if limitMillis < 0 {
		return "", nil
	}
	var oldest *kgo.Record
	err = e.cluster.Read(ctx, topic, unread, func(r *kgo.Record) error {
		if r.Timestamp.UnixMilli() > 0 && (oldest == nil || r.Timestamp.Before(oldest.Timestamp)) {
			oldest = r
		}
		return remote.ErrNextPartition
	})
	if oldest == nil || float64(time.Since(oldest.Timestamp).Milliseconds()) < nearRetention*float64(limitMillis) {
		return "", err
	}
	return fmt.Sprintf("the oldest unread record, at offset %d of partition %d, is %s old, and retention.ms comes to %s",
		oldest.Offset, oldest.Partition, time.Since(oldest.Timestamp).Round(time.Second), time.Duration(limitMillis)*time.Millisecond), err
}

// nearBySize takes a partition's records to be of one size.
func (e *examination) nearBySize(ctx context.Context, topic string, spans, unread remote.Spans, limit int64) (evidence string) {
	if limit < 0 || len(unread) == 0 {
		return ""
	}
	var wanted kadm.TopicsSet
	wanted.Add(e.cluster.Full(topic), unread.Partitions()...)
	brokers, err := e.cluster.Admin.DescribeAllLogDirs(ctx, wanted)
	if err != nil {
		e.skip("lag-near-retention: the size of %s is not known: %v", topic, err)
	}
	most := nearRetention * float64(limit)
	for _, dirs := range brokers {
		dirs.EachPartition(func(p kadm.DescribedLogDirPartition) {
			all, rest := spans[p.Partition], unread[p.Partition]
			if size := float64(p.Size) * float64(rest.End-rest.Start) / float64(max(1, all.End-all.Start)); size > most {
				most, evidence = size, fmt.Sprintf("about %.0f bytes of partition %d are unread, and retention.bytes is %d", size, p.Partition, limit)
			}
		})
	}
	return evidence
}
