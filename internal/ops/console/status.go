package console

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/headwater/headwater/internal/engine"
	"github.com/headwater/headwater/internal/plan"
)

// patience is how long a status waits for each of Kafka and the other replicas. It must come
// promptly whatever hangs, because the page takes a late one for a replica that hangs.
const patience = 300 * time.Millisecond

// status is what page/types.d.ts describes. Only the page reads it.
type status struct {
	Service   string     `json:"service"`
	Self      string     `json:"self"`
	Lockable  bool       `json:"lockable"`
	Unlocked  bool       `json:"unlocked"`
	Replicas  []replica  `json:"replicas"`
	Listeners []listener `json:"listeners"`
	// Shadow is this replica's own name as one, and Shadows are those that it can compare.
	Shadow  string   `json:"shadow"`
	Shadows []string `json:"shadows"`
}

// listener is what a listener declares, and what Kafka says of its group.
type listener struct {
	Group       string   `json:"group"`
	ExactlyOnce bool     `json:"exactlyOnce"`
	Broadcast   bool     `json:"broadcast"`
	Topics      []string `json:"topics"`
	Routes      []route  `json:"routes"`
	Stores      []string `json:"stores"`
	Changelog   string   `json:"changelog"`
	Outputs     []output `json:"outputs"`

	freshness
	Partitions []partition `json:"partitions"`
	Letters    []waiting   `json:"letters"`

	members []string
}

type route struct {
	Handler string `json:"handler"`
	Takes   string `json:"takes"`
	// Topics is nil for a pattern's handler.
	Topics []string `json:"topics"`
}

type output struct {
	Topic string `json:"topic"`
	Exit  bool   `json:"exit"`
}

type partition struct {
	Topic     string  `json:"topic"`
	Partition int32   `json:"partition"`
	Owner     string  `json:"owner"`
	Lag       int64   `json:"lag"`
	State     string  `json:"state"`
	Restored  float64 `json:"restored"`
	Trouble   string  `json:"trouble"`
}

// group has client ids for its members.
type group struct {
	partitions []engine.PartitionReport
	members    []string
}

func (c *Console) serveStatus(w http.ResponseWriter, r *http.Request) {
	s := status{Service: c.Service, Self: c.self(), Shadow: c.Shadow, Lockable: c.Token != "", Unlocked: bears(r, c.Token), Listeners: make([]listener, len(c.listeners))}
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	var asking sync.WaitGroup
	for i, l := range c.listeners {
		asking.Go(func() { s.Listeners[i] = c.describe(ctx, l, s.Unlocked) })
	}
	asking.Go(func() { s.Shadows = c.shadowNames(ctx) })
	asking.Wait()
	var members []string
	for i, l := range c.listeners {
		// Under another client id, the same replicas would count twice.
		if c.clientID(l) == s.Self {
			members = append(members, s.Listeners[i].members...)
		}
	}
	s.Replicas = c.replicas(r.Context(), members, s.Unlocked)
	if c.polls.closed() {
		http.Error(w, errStopping.Error(), http.StatusServiceUnavailable)
		return
	}
	WriteJSON(w, s)
}

var errStopping = errors.New("the replica is stopping")

func (c *Console) describe(patience context.Context, l *watched, unlocked bool) listener {
	d := listener{Group: l.Group, ExactlyOnce: l.ExactlyOnce, Broadcast: l.Broadcast, Routes: l.routes(), Stores: []string{}, Outputs: l.outputs()}
	for _, topic := range l.Topics {
		d.Topics = append(d.Topics, l.fullName(topic))
	}
	if l.Pattern != "" {
		d.Topics = []string{l.Pattern}
	}
	for _, store := range l.Stores {
		d.Stores, d.Changelog = append(d.Stores, store.Name), l.fullName(l.Changelog())
	}
	var g group
	g, d.freshness = l.group.get(patience, c.polls, l.askGroup)
	d.members, d.Partitions = g.members, partitionsOf(g.partitions)
	d.Letters = c.waitingLetters(patience, l, g, unlocked)
	return d
}

func (l *watched) askGroup(ctx context.Context) (group, error) {
	report := l.engine.Report(ctx)
	if report.Unreachable != nil {
		return group{}, report.Unreachable
	}
	members, err := l.cluster.Admin.Members(ctx, l.engine.GroupID())
	return group{report.Partitions, members}, err
}

func (l *watched) outputs() []output {
	all := []output{}
	for _, topic := range slices.Compact(slices.Sorted(slices.Values(l.Outputs))) {
		all = append(all, output{l.fullName(topic), false})
	}
	for _, topic := range l.Topics {
		for _, exit := range slices.Compact(l.Exits(topic)) {
			all = append(all, output{l.fullName(exit), true})
		}
	}
	return all
}

func partitionsOf(reports []engine.PartitionReport) []partition {
	all := []partition{}
	for _, p := range reports {
		all = append(all, partition{p.Topic, p.Partition, p.Owner, p.Lag, p.State, p.Restored, p.Trouble})
	}
	return all
}

// routes has one entry for a method that takes several types, as the metrics do.
func (l *watched) routes() []route {
	all := []route{}
	for _, h := range l.Router.Handlers {
		if slices.ContainsFunc(all, func(other route) bool { return other.Handler == h.Name }) {
			continue
		}
		r, takes := route{Handler: h.Name}, typesOf(&l.Router, h.Name)
		for _, topic := range l.Topics {
			_, full := plan.SplitTopic(l.fullName(l.Origin(topic)))
			router := l.Router.Of(full)
			takes = append(takes, typesOf(router, h.Name)...)
			if slices.ContainsFunc(router.Handlers, func(other *plan.Handler) bool { return other.Name == h.Name }) {
				r.Topics = append(r.Topics, l.fullName(topic))
			}
		}
		slices.Sort(takes)
		r.Takes = strings.Join(slices.Compact(takes), ", ")
		all = append(all, r)
	}
	return all
}

func typesOf(router *plan.Router, handler string) (types []string) {
	for value, h := range router.ByValue {
		if h.Name == handler {
			types = append(types, value)
		}
	}
	return types
}
