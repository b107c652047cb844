package console

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"sync"

	"github.com/headwater/headwater/internal/ops/peer"
)

const reportRoute = "console"

// replica is a member of the service's groups.
type replica struct {
	// ID is its client id.
	ID string `json:"id"`
	// Unasked says why it cannot be asked, if so.
	Unasked string `json:"unasked"`
	freshness
	// Report is nil until it has answered.
	Report *report `json:"report"`
}

// question keeps the reports with records apart, so that those cross the network only for the token's bearers.
type question struct {
	clientID string
	records  bool
}

// replicas returns this one and the members, in order of their ids.
func (c *Console) replicas(ctx context.Context, members []string, unlocked bool) []replica {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	self := c.self()
	ids := slices.Compact(slices.Sorted(slices.Values(append(members, self))))
	all, answers := make([]replica, len(ids)), c.track(ids)
	_, ownAddress := peer.Parse(self)
	var asking sync.WaitGroup
	for i, id := range ids {
		r, q := &all[i], question{id, unlocked}
		r.ID, r.Age = id, -1
		switch _, address := peer.Parse(id); {
		case id == self:
			asking.Go(func() { r.Report, r.Age = c.report(ctx, unlocked), 0 })
		case ownAddress == "":
			r.Unasked = peer.ErrOff.Error()
		case address == "":
			r.Unasked = "it has no address, which takes PEER_TOKEN and HTTP_ADDR"
		default:
			asking.Go(func() {
				r.Report, r.freshness = answers[q].get(ctx, c.polls, func(ctx context.Context) (*report, error) { return c.askReport(ctx, q) })
			})
		}
	}
	asking.Wait()
	return all
}

// track forgets the replicas that have left, and returns a map that no one changes.
func (c *Console) track(ids []string) map[question]*polled[*report] {
	c.mu.Lock()
	defer c.mu.Unlock()
	others := map[question]*polled[*report]{}
	for _, id := range ids {
		for _, q := range []question{{id, false}, {id, true}} {
			if others[q] = c.others[q]; others[q] == nil {
				others[q] = new(polled[*report])
			}
		}
	}
	c.others = others
	return others
}

// knows reports whether a client id has been seen in the groups. No other address is ever dialled.
func (c *Console) knows(ctx context.Context, l *watched, clientID string) (bool, error) {
	c.mu.Lock()
	seen := c.others[question{clientID: clientID}] != nil
	c.mu.Unlock()
	if seen {
		return true, nil
	}
	members, err := l.cluster.Admin.Members(ctx, l.engine.GroupID())
	return slices.Contains(members, clientID), err
}

func (c *Console) askReport(ctx context.Context, q question) (*report, error) {
	ask := peer.Ask[report]
	if q.records {
		ask = peer.AskAsOperator[report]
	}
	r, err := ask(ctx, c.Peers, q.clientID, reportRoute, nil)
	if err == nil && r.ID != q.clientID {
		err = errors.New("another replica answers at its address; check PEER_ADDR")
	}
	return &r, err
}

func (c *Console) answerReport(ctx context.Context, _ url.Values) (*report, error) {
	if c.polls.closed() {
		return nil, errStopping
	}
	ctx, cancel := context.WithTimeout(ctx, patience/3)
	defer cancel()
	return c.report(ctx, c.Peers.FromOperator(ctx)), nil
}
