package console

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/headwater/headwater/internal/engine"
	"github.com/headwater/headwater/internal/ops/peer"
)

// stuckKeys is what the command line reads, so fields are only ever added.
type stuckKeys struct {
	Stuck []stuck `json:"stuck"`
	// Unasked says why the records of some replicas are missing.
	Unasked []string `json:"unasked"`
}

// listStuck asks all members of the group.
func (c *Console) listStuck(w http.ResponseWriter, r *http.Request) {
	l, err := c.find(r.PathValue("group"))
	if err != nil {
		answer(w, err, http.StatusNotFound)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), askTimeout)
	defer cancel()
	all := stuckKeys{Stuck: []stuck{}, Unasked: []string{}}
	for _, own := range l.engine.OwnReport().Stuck {
		all.Stuck = append(all.Stuck, stuckOf(own, true))
	}
	members, err := l.cluster.Admin.Members(ctx, l.engine.GroupID())
	if err != nil {
		all.Unasked = append(all.Unasked, "the group's members are not known: "+err.Error())
	}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, member := range slices.DeleteFunc(members, func(id string) bool { return id == c.clientID(l) }) {
		asking.Go(func() {
			other, err := c.askReport(ctx, question{member, true})
			mu.Lock()
			defer mu.Unlock()
			if name, _ := peer.Parse(member); err != nil {
				all.Unasked = append(all.Unasked, fmt.Sprintf("replica %s: %v", name, err))
			} else if i := slices.IndexFunc(other.Shares, func(s share) bool { return s.Group == l.Group }); i >= 0 {
				all.Stuck = append(all.Stuck, other.Shares[i].Stuck...)
			}
		})
	}
	asking.Wait()
	WriteJSON(w, all)
}

// find is listener, with an error that names the groups there are.
func (c *Console) find(group string) (*watched, error) {
	var groups []string
	for _, l := range c.listeners {
		if groups = append(groups, l.Group); l.Group == group {
			return l, nil
		}
	}
	return nil, fmt.Errorf("the service has no listener in group %.100q; without the prefix, its groups are %q", group, groups)
}

// checkPlace returns why a listener with those partitions can have no record at the place.
func (l *watched) checkPlace(partitions []engine.PartitionReport, p place) error {
	reads := func(topic string) bool {
		return slices.ContainsFunc(partitions, func(other engine.PartitionReport) bool { return other.Topic == topic })
	}
	switch full := l.cluster.Prefix + p.Topic; {
	case reads(p.Topic):
		return fmt.Errorf("topic %s has no partition %d", p.Topic, p.Partition)
	case reads(full):
		return fmt.Errorf("the topic's name needs its prefix here: %s", full)
	}
	return fmt.Errorf("listener %s reads no topic %.100q; it reads %s", l.Group, p.Topic, cmp.Or(l.Pattern, fmt.Sprint(l.Topics)))
}
