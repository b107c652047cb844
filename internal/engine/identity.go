package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/task/partition"
)

const (
	// missingPatience is how long a topic may be missing, as it is while someone creates it anew.
	missingPatience = 10 * time.Second
	// recreationGap is below the time for which librdkafka leaves a partition alone after an error.
	// It then goes on at the old offset in whichever topic has the name, and does not say so.
	recreationGap = 400 * time.Millisecond
)

// identityWatch notices a topic that was deleted or recreated, and a cluster that was replaced.
type identityWatch struct {
	reporter
	set     *partitions
	cluster *cluster.Cluster
	// needed are the topics without which the listener cannot work.
	needed []string
	// state is nil for a listener that has none.
	state *restorer
	// missing, unless nil, names those that do not exist.
	missing *atomic.Pointer[error]
}

func (e *Engine) newIdentityWatch(state *restorer) *identityWatch {
	w := &identityWatch{reporter: e.reporter, set: e.set, cluster: e.cluster, state: state, missing: &e.missing}
	for _, name := range e.listener.Topics {
		w.needed = append(w.needed, e.clusters.Topic(name).Name)
	}
	home, _ := plan.SplitTopic(e.listener.Home())
	for _, topic := range e.topics.Written() {
		if topic.Cluster == home && topic.Name != "" {
			w.needed = append(w.needed, topic.Name)
		}
	}
	return w
}

// run ends the listener where only a new start can help, since that prepares the topics again.
func (w *identityWatch) run(ctx context.Context) {
	var first kafka.Identity
	complete := time.Now()
	for identify, due := w.cluster.Admin.Identify, time.After(0); ; identify, due = w.cluster.Identities.Ask, w.cluster.NextRound() {
		select {
		case <-due:
		case <-ctx.Done():
			return
		}
		names := slices.Clone(w.needed)
		for _, o := range w.set.assigned() {
			names = append(names, o.id.Topic)
		}
		now, answered := w.look(ctx, identify, slices.Compact(slices.Sorted(slices.Values(names))))
		if !answered {
			complete = time.Now()
			continue
		} else if first.Topics == nil {
			first = kafka.Identity{Cluster: now.Cluster, Topics: maps.Clone(now.Topics)}
		}
		missing := slices.DeleteFunc(slices.Clone(w.needed), func(name string) bool { _, exists := now.Topics[name]; return exists })
		if len(missing) == 0 {
			complete = time.Now()
			w.missing.Store(nil)
		} else {
			w.missing.Store(new(fmt.Errorf("the cluster no longer has the topics %s", strings.Join(missing, ", "))))
		}
		switch {
		case first.Cluster != "" && now.Cluster != "" && now.Cluster != first.Cluster:
			w.end(fmt.Errorf("the brokers now belong to cluster %s, and belonged to %s; the next start goes by what the new one has", now.Cluster, first.Cluster))
		case time.Since(complete) >= missingPatience:
			w.end(fmt.Errorf("%w; they were deleted, or the brokers have lost their data; the next start creates them, or waits for them", *w.missing.Load()))
		case w.state != nil:
			name := w.state.topic.Name
			if was, is := first.Topics[name], now.Topics[name]; was.ID == "" {
				first.Topics[name] = is
			} else if is.ID != "" && is.ID != was.ID {
				w.end(w.state.lost("topic " + name + " has a new id"))
			}
		}
	}
}

// end gives up what is not committed, which has nowhere to go.
func (w *identityWatch) end(cause error) {
	w.halt(cause)
	for _, o := range w.set.assigned() {
		o.update(func() {
			o.halt()
			o.drop()
		})
	}
}

// look has the partitions of those topics loaded again if they have a new id. The clients log an outage.
func (w *identityWatch) look(ctx context.Context, identify func(context.Context, []string) (kafka.Identity, error), names []string) (_ kafka.Identity, answered bool) {
	if len(names) == 0 {
		return kafka.Identity{}, false
	}
	now, err := identify(ctx, names)
	for _, o := range w.set.assigned() {
		renewed := func(in *input) bool {
			id := now.Topics[in.ID.Topic].ID
			return o.Phase() == partition.Running && id != "" && id != in.history.TopicID
		}
		if err == nil && someInput(o.inputs, renewed) {
			o.update(func() {
				if i := slices.IndexFunc(o.inputs, renewed); i >= 0 {
					w.log.Warn("the topic was recreated; loading the partition again", fieldsOf(o.inputs[i].ID)...)
					o.drop()
				}
			})
		}
	}
	return now, err == nil
}

// afterSilence looks at the topics that deliver records after a gap, before those are handled. heard
// has when each last did.
func (w *identityWatch) afterSilence(ctx context.Context, batches []kafka.Batch, heard map[string]time.Time) {
	var names []string
	now := time.Now()
	for _, b := range batches {
		if len(b.Records) > 0 {
			if now.Sub(heard[b.Topic]) >= recreationGap {
				names = append(names, b.Topic)
			}
			heard[b.Topic] = now
		}
	}
	if len(names) > 0 {
		// The records are worth more than the answer. Without one, run notices a little later.
		ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
		defer cancel()
		w.look(ctx, w.cluster.Admin.Identify, names)
		for _, name := range names {
			heard[name] = time.Now()
		}
	}
}
