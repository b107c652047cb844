package console

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/headwater/headwater/internal/engine"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/ops/peer"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
)

// Config describes one replica.
type Config struct {
	Service, Version, Replica string
	// Shadow is empty in production.
	Shadow string
	// Token is empty where nothing is to be unlocked.
	Token    string
	Engines  []*engine.Engine
	Outlets  []topology.Outlet
	Clusters *cluster.Set
	Peers    *peer.Peers
	Gatherer prometheus.Gatherer
	// Ready is the readiness probe, and SetPaused is app.Control's.
	Ready     func(context.Context) error
	SetPaused func(group string, paused bool) error
}

// Console is one replica's. It asks nothing of anyone until it is asked itself.
type Console struct {
	Config
	started   time.Time
	listeners []*watched
	polls     *polls
	readiness polled[string]
	shadows   polled[[]string]
	// comparing is held for a comparison, of which a replica bears one at a time.
	comparing sync.Mutex

	mu sync.Mutex
	// others has the latest reports of the other replicas.
	others map[question]*polled[*report]
	// letters is never pruned, since a listener does not stop reading a topic.
	letters map[lettersKey]*deadLetters
}

// watched is a listener and its consumer group.
type watched struct {
	*plan.Listener
	engine  *engine.Engine
	cluster *cluster.Cluster
	group   polled[group]
}

// New returns a console that must be closed before the clusters are.
func New(config Config) *Console {
	c := &Console{Config: config, started: time.Now(), polls: newPolls(), letters: map[lettersKey]*deadLetters{}}
	c.shadows.every = shadowsEvery
	for _, e := range config.Engines {
		l := e.OwnReport().Listener
		c.listeners = append(c.listeners, &watched{Listener: l, engine: e, cluster: config.Clusters.Of(l.Home())})
	}
	slices.SortFunc(c.listeners, func(a, b *watched) int { return cmp.Compare(a.Group, b.Group) })
	return c
}

// Close ends the console's own requests. From then on it gives no status, because what fails in
// a replica that is about to exit says nothing about Kafka.
func (c *Console) Close() { c.polls.close() }

// Mount adds the routes, which are all under /console/ and /peer/.
func (c *Console) Mount(mux *http.ServeMux) {
	mux.Handle("GET /console/", Page())
	mux.HandleFunc("GET /console/status", c.serveStatus)
	for route, handler := range map[string]http.HandlerFunc{
		"POST /console/listeners/{group}/pause":                                          c.pause(true),
		"POST /console/listeners/{group}/resume":                                         c.pause(false),
		"POST /console/listeners/{group}/stuck/{topic}/{partition}/{offset}/dead-letter": c.deadLetter,
		"GET /console/listeners/{group}/stuck":                                           c.listStuck,
		"GET /console/listeners/{group}/letters/{topic}":                                 c.listLetters,
		"POST /console/listeners/{group}/letters/{topic}/replay":                         c.settleLetters(false),
		"POST /console/listeners/{group}/letters/{topic}/dismiss":                        c.settleLetters(true),
		"POST /console/listeners/{group}/state":                                          c.lookUp,
		"POST /console/listeners/{group}/erase":                                          c.erase,
		"POST /console/shadows/{name}/compare":                                           c.compareShadow,
		"GET /console/topics":                                                            c.listTopics,
		"GET /console/pprof/{profile}":                                                   profile,
	} {
		mux.Handle(route, Guard(c.Token, handler))
	}
	peer.Serve(c.Peers, mux, reportRoute, c.answerReport)
	peer.Serve(c.Peers, mux, pauseRoute, c.answerPause)
	peer.Serve(c.Peers, mux, deadLetterRoute, c.answerDeadLetter)
}

// self is this replica's client id in its groups.
func (c *Console) self() string {
	if len(c.listeners) == 0 {
		return c.Peers.ClientID(c.Replica)
	}
	return c.clientID(c.listeners[0])
}

func (c *Console) clientID(l *watched) string { return c.Peers.ClientID(l.cluster.Config.ClientID()) }

// listener returns nil if none is in that group.
func (c *Console) listener(group string) *watched {
	for _, l := range c.listeners {
		if l.Group == group {
			return l
		}
	}
	return nil
}

// fullName takes a topic's name as it is declared.
func (l *watched) fullName(declared string) string {
	name, topic := plan.SplitTopic(declared)
	if name != "" {
		name += "/"
	}
	return name + l.cluster.Prefix + topic
}
