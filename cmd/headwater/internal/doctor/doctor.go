package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/internal/state/changelog"
)

// Finding is one mistake.
type Finding struct {
	Check string `json:"check"`
	// Topic is "" for a finding about the whole group.
	Topic    string `json:"topic"`
	Evidence string `json:"evidence"`
	Remedy   string `json:"remedy"`
}

// Report is the outcome of all checks.
type Report struct {
	Group      string    `json:"group"`
	Members    int       `json:"members"`
	Partitions int       `json:"partitions"`
	Sampled    int64     `json:"sampled"`
	Findings   []Finding `json:"findings"`
	// Skipped says which checks could not be made, and why.
	Skipped []string `json:"skipped"`
}

// Scope says which records are judged: those from a position on, by a sample of the latest.
type Scope struct {
	From   remote.Position
	Sample int64
}

type examination struct {
	Report
	cluster *remote.Cluster
	// assigned are the topics that members read now, or all of the group's if it has none.
	assigned []string
}

func (e *examination) find(check, topic, evidence, remedy string) {
	e.Findings = append(e.Findings, Finding{check, topic, evidence, remedy})
}

func (e *examination) skip(format string, args ...any) {
	e.Skipped = append(e.Skipped, fmt.Sprintf(format, args...))
}

// Examine checks a group. It only reads.
func Examine(ctx context.Context, c *remote.Cluster, name string, scope Scope) (Report, error) {
	group, err := c.Group(ctx, name)
	if err != nil {
		return Report{}, err
	}
	e := &examination{Report{Group: name, Members: len(group.Members), Findings: []Finding{}, Skipped: []string{}}, c, c.Assigned(group)}
	for _, topic := range group.Topics() {
		if err := e.checkTopic(ctx, topic, group.Commits[topic], scope); err != nil && !errors.Is(err, remote.ErrNoTopic) {
			return Report{}, err
		}
	}
	if e.Members == 0 {
		e.skip("idle-replicas: no replica is running")
	} else if idle := e.Members - e.Partitions; idle > 0 && e.Partitions > 0 {
		e.find("idle-replicas", "",
			fmt.Sprintf("%d replicas share %s, which leaves %d with nothing to do", e.Members, display.Count(e.Partitions, "partition"), idle),
			fmt.Sprintf("Run at most %d, and raise WORKERS if handlers mostly wait. More replicas need a topic with more partitions.", e.Partitions))
	}
	err = cmp.Or(e.checkStuck(ctx), e.checkChangelog(ctx, e.assigned))
	return e.Report, err
}

func (e *examination) checkTopic(ctx context.Context, topic string, commits map[int32]int64, scope Scope) error {
	spans, err := e.cluster.StableSpans(ctx, topic)
	if err != nil {
		return err
	}
	e.Partitions += len(spans)
	if !everWritten(spans) && slices.Contains(e.assigned, topic) {
		e.checkSpelling(ctx, topic)
	}
	judged, err := e.cluster.From(ctx, topic, spans, scope.From)
	if err != nil {
		return err
	}
	s, err := takeSample(ctx, e.cluster, topic, judged, scope.Sample)
	if err != nil {
		return err
	}
	e.Sampled += s.records
	e.checkPartitions(s)
	e.checkKeys(s)
	return e.checkRetention(ctx, topic, spans, commits)
}

func (e *examination) checkChangelog(ctx context.Context, sources []string) error {
	topic, err := e.cluster.Changelog(ctx, e.Group)
	if err != nil && !remote.Denied(err) || topic == "" {
		return err
	}
	for _, source := range sources {
		e.checkPartitionCounts(ctx, source, topic)
	}
	config, err := e.cluster.TopicConfig(ctx, topic)
	if policy := config["cleanup.policy"]; policy == "" {
		e.skip("changelog-not-compacted: the configuration of %s may not be read", topic)
	} else if policy != "compact" {
		e.find("changelog-not-compacted", topic,
			fmt.Sprintf("its cleanup.policy is %s, so retention deletes the state of keys that have not changed for a while", policy),
			"Set cleanup.policy=compact on the topic. If state is lost already, rebuild it with `headwater seek --to earliest --reset-state`.")
	} else if config.CompactionLag() == 0 {
		e.find("changelog-keeps-erased", topic, "it has no max.compaction.lag.ms, so it may keep the values of an erased key for ever",
			fmt.Sprintf("Set max.compaction.lag.ms=%d on the topic.", changelog.CompactWithin.Milliseconds()))
	}
	return err
}

func (e *examination) checkPartitionCounts(ctx context.Context, source, topic string) {
	read, readErr := e.cluster.Spans(ctx, source)
	kept, keptErr := e.cluster.Spans(ctx, topic)
	if err := errors.Join(readErr, keptErr); err != nil {
		e.skip("partition-count-changed: %v", err)
	} else if len(read) != len(kept) {
		e.find("partition-count-changed", source,
			fmt.Sprintf("it has %d partitions, but its state in %s was built on %d, so keys now go to other partitions than their state", len(read), topic, len(kept)),
			"The service refuses to run. Stop all its replicas, and move the state with `headwater state repartition`.")
	}
}
