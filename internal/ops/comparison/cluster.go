// Package comparison holds a shadow's outputs against production's, for the command line and the console.
//
// It may import letters, shadow, ledger, order, plan and what those may.
package comparison

import (
	"context"
	"time"

	"github.com/headwater/headwater/internal/ops/letters"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
)

// Cluster is only read. It takes names without KAFKA_PREFIX, and reports a missing topic with [letters.ErrNoTopic].
type Cluster interface {
	// StableSpans are all that a topic holds, up to ends that no open transaction precedes.
	StableSpans(ctx context.Context, topic string) (letters.Spans, error)
	// Read visits the committed records in the spans, in each partition's order.
	Read(ctx context.Context, topic string, spans letters.Spans, visit func(*record.Record) error) error
	// Since returns what is left of the spans from a time on.
	Since(ctx context.Context, topic string, spans letters.Spans, t time.Time) (letters.Spans, error)
	// Commits are empty for a group that does not exist.
	Commits(ctx context.Context, group string) (Commits, error)
}

// Commits are a group's, by topics without KAFKA_PREFIX.
type Commits map[record.TopicPartition]Commit

// Commit is one partition's.
type Commit struct {
	Offset   int64
	Metadata string
}

// Shadow is what one has on a cluster. Names are without any prefix.
type Shadow struct {
	Name           string
	Topics, Groups []string
	Naming         plan.Naming
}

// own names the shadow's topic or group.
func (s Shadow) own(name string) string { return plan.ShadowPrefix(s.Name) + name }
