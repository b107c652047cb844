package committer

import (
	"cmp"
	"context"

	"github.com/headwater/headwater/internal/client"
	"github.com/headwater/headwater/internal/record"
)

type atLeastOnce struct {
	member *client.Member
	// clusters holds a producer for each cluster written to, by its name.
	clusters map[string]*producing
}

// AtLeastOnce commits positions once the effects before them are acknowledged.
// Records have no timeout, because sending one again would reorder its key.
func AtLeastOnce(configOf func(cluster string) client.Config, member *client.Member, topics []*record.Topic) Committer {
	a := &atLeastOnce{member, map[string]*producing{}}
	for _, t := range topics {
		if a.clusters[t.Cluster] == nil {
			a.clusters[t.Cluster] = &producing{config: configOf(t.Cluster)}
		}
		options := &a.clusters[t.Cluster].options
		options.Topics = append(options.Topics, t)
	}
	return a
}

func (*atLeastOnce) Prepare(context.Context) error { return nil }

func (a *atLeastOnce) Commit(ctx context.Context, b Batch) (err error) {
	byCluster := map[string][]*record.Out{}
	for _, out := range b.Outs {
		byCluster[out.Topic.Cluster] = append(byCluster[out.Topic.Cluster], out)
	}
	for cluster, outs := range byCluster {
		err = cmp.Or(err, send(ctx, a.clusters[cluster], outs))
	}
	if err != nil || len(b.Commits) == 0 {
		return err
	}
	if !b.Owned() {
		return client.ErrAssignmentLost
	}
	return a.member.Commit(b.Commits)
}

func (a *atLeastOnce) Close() {
	for _, p := range a.clusters {
		p.Close()
	}
}

func send(ctx context.Context, p *producing, outs []*record.Out) error {
	if p.producer == nil {
		if err := p.open(); err != nil {
			return err
		}
	}
	delivery := p.producer.Send(ctx, outs)
	err := delivery.Wait(ctx)
	for i, out := range outs {
		out.Stored = delivery.Arrived(i)
	}
	if err != nil {
		p.Close()
	}
	return err
}
