package committer

import (
	"context"

	"github.com/headwater/headwater/internal/client"
	"github.com/headwater/headwater/internal/record"
)

type atLeastOnce struct {
	producing
	member *client.Member
}

// AtLeastOnce commits positions once the effects before them are acknowledged.
// Records have no timeout, because sending one again would reorder its key.
func AtLeastOnce(c client.Config, member *client.Member, topics []*record.Topic) Committer {
	return &atLeastOnce{producing{config: c, options: client.ProducerOptions{Topics: topics}}, member}
}

func (*atLeastOnce) Prepare(context.Context) error { return nil }

func (a *atLeastOnce) Commit(ctx context.Context, b Batch) error {
	if err := a.send(ctx, b.Outs); err != nil || len(b.Commits) == 0 {
		return err
	}
	if !b.Owned() {
		return client.ErrAssignmentLost
	}
	return a.member.Commit(b.Commits)
}

func (a *atLeastOnce) send(ctx context.Context, outs []*record.Out) error {
	if len(outs) == 0 {
		return nil
	}
	if a.producer == nil {
		if err := a.open(); err != nil {
			return err
		}
	}
	delivery := a.producer.Send(ctx, outs)
	err := delivery.Wait(ctx)
	for i, out := range outs {
		out.Stored = delivery.Arrived(i)
	}
	if err != nil {
		a.Close()
	}
	return err
}
