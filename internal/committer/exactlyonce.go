package committer

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/headwater/headwater/internal/client"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/store/changelog"
)

type exactlyOnce struct {
	producing
	member *client.Member
}

// ExactlyOnce commits each batch in one transaction. Former owners are fenced by
// the group's generation, so the transactional id need only be unique.
func ExactlyOnce(c client.Config, member *client.Member, topics []*record.Topic, group string, timeout time.Duration) Committer {
	options := client.ProducerOptions{Topics: topics, Timeout: timeout, TransactionalID: group + "-" + rand.Text()}
	return &exactlyOnce{producing{config: c, options: options}, member}
}

// Prepare starts a new epoch if the last producer was given up. That also keeps
// a delayed request of the old one from ending a later transaction.
func (x *exactlyOnce) Prepare(ctx context.Context) error {
	if x.producer != nil {
		return nil
	}
	if err := x.open(); err != nil {
		return err
	}
	// A new producer after each timeout, in case it is the client that is stuck.
	ctx, cancel := context.WithTimeout(ctx, x.options.Timeout)
	defer cancel()
	if err := x.producer.InitTransactions(ctx); err != nil {
		x.Close()
		return fmt.Errorf("starting transactions as %s: %w", x.options.TransactionalID, err)
	}
	return nil
}

func (x *exactlyOnce) Commit(ctx context.Context, b Batch) error {
	// The batch was cut before this and is still owned after it, so it was owned
	// in this generation. The broker refuses the generation once it has passed.
	membership, err := x.member.Membership()
	if err != nil {
		return err
	}
	if !b.Owned() {
		return client.ErrAssignmentLost
	}
	sent := changelog.Coalesce(b.Outs)
	delivery, err := x.fill(ctx, sent, b.Commits, membership)
	if err != nil {
		// No commit was asked for, so the transaction can only end aborted.
		if client.TooLarge(err) || x.end(ctx, x.producer.Abort) != nil {
			x.Close()
		}
		return err
	}
	if err := x.end(ctx, x.producer.Commit); err != nil {
		x.Close()
		return fmt.Errorf("%w: %w", ErrUnknownOutcome, err)
	}
	for _, out := range b.Outs {
		out.Stored = true
	}
	for i, out := range sent {
		out.Next = delivery.Next(i)
	}
	return nil
}

func (x *exactlyOnce) fill(ctx context.Context, outs []*record.Out, commits []record.Commit, membership client.Membership) (*client.Delivery, error) {
	ctx, cancel := context.WithTimeout(ctx, x.options.Timeout)
	defer cancel()
	if err := x.producer.Begin(); err != nil {
		return nil, err
	}
	delivery := x.producer.Send(ctx, outs)
	if err := x.producer.AddCommits(ctx, commits, membership); err != nil {
		return nil, err
	}
	return delivery, delivery.WaitOrFail(ctx)
}

func (x *exactlyOnce) end(ctx context.Context, end func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, x.options.Timeout)
	defer cancel()
	return end(ctx)
}
