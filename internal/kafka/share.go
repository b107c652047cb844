package kafka

import (
	"context"

	"github.com/headwater/headwater/internal/record"
)

// Share says how to take part in a share group.
type Share struct {
	Group  string
	Topics []string
	// MaxRecords bounds a poll.
	MaxRecords int
	// FromLatest has a partition that is new to the group start at its end.
	FromLatest bool
}

// Sharer is a member of a share group, whose members get single records in place of partitions.
type Sharer interface {
	// Join sets the group up to start where it should and to read only committed records, or
	// finds that it is, and then joins it. It can be tried again.
	Join(ctx context.Context) error
	// Poll first settles the records that it last returned: those that are not accepted go back to
	// the group. Then it waits for more, which are this member's for as long as it lives. It may
	// return nothing. Trouble that passes is logged: an error is the end of the member.
	Poll(ctx context.Context) ([]*record.Record, error)
	// Deliveries returns how often the record with that index in the last poll has been delivered,
	// and after how many times the broker drops it. It is for any goroutine.
	Deliveries(index int) (count, limit int)
	// Accept finishes the record with that index in the last poll. It is for any goroutine.
	Accept(index int)
	// Close settles the last records within ctx, and leaves the group.
	Close(ctx context.Context) error
}
