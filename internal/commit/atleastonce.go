package commit

import (
	"cmp"
	"context"
	"math"

	"github.com/headwater/headwater/internal/kafka"
)

// AtLeastOnce commits positions once the effects before them are acknowledged.
type AtLeastOnce struct {
	*Writer
	Member kafka.Member
}

// Prepare implements [Guarantee].
func (AtLeastOnce) Prepare(context.Context) error { return nil }

// Limits implements [Guarantee].
func (AtLeastOnce) Limits() Limits { return Limits{Bytes: math.MaxInt} }

// Store implements [Guarantee].
func (a AtLeastOnce) Store(ctx context.Context, b Batch) (written bool, err error) {
	// What is still queued for a partition that has gone must not follow its next owner's records.
	sending, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	for _, held := range b.Held {
		defer context.AfterFunc(held, func() { cancel(kafka.ErrRebalancing) })()
	}
	if err := a.Write(sending, b.Outs); err != nil {
		a.Close()
		return false, cmp.Or(context.Cause(sending), err)
	}
	if len(b.Commits) > 0 {
		err = a.Member.Commit(ctx, b.Positions)
	}
	return true, err
}
