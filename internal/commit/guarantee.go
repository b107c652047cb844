package commit

import (
	"context"
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// Batch is one commit.
type Batch struct {
	Outs  []*record.Out
	Bytes int
	// Positions has no commits if only the effects are to be written.
	kafka.Positions
	// Held has a context for each partition with emits, which ends when that is given up.
	Held []context.Context
}

// Guarantee stores batches. It belongs to one goroutine.
type Guarantee interface {
	// Prepare waits until a commit can be tried.
	Prepare(ctx context.Context) error
	Limits() Limits
	// Store reports whether the effects are written, which they can be although the positions
	// are not. Otherwise they are sent again, unless the error is [kafka.ErrUnknownOutcome].
	Store(ctx context.Context, b Batch) (written bool, _ error)
	Close()
}

// Limits say what the next batch may be.
type Limits struct {
	// Bytes are those of its effects.
	Bytes int
	// Timeout is the longest that storing it can take, or 0 if that waits out an outage.
	Timeout time.Duration
	// Singly is set if it must be one partition's.
	Singly bool
}
