package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/plan"
)

// A listener with state and a pattern is a join whose topics change. Its engine consumes nothing
// itself: it runs another for the topics that match, and replaces that when they are no longer the same.

// current returns the engine that has the listener's partitions.
func (e *Engine) current() *Engine { return cmp.Or(e.matched.Load(), e) }

// followPattern is [Engine.consume] for such a listener.
func (e *Engine) followPattern(drained chan<- error) error {
	left := map[string]bool{}
	topics, err := e.awaitMatches(e.running, nil, left)
	for err == nil && e.running.Err() == nil {
		var next []string
		if next, err = e.runMatched(topics, left); e.running.Err() != nil {
			drained <- err
			return nil
		}
		topics = next
	}
	if err == nil {
		drained <- nil
	}
	return err
}

// runMatched returns the next topics, once the engine for these has stopped.
func (e *Engine) runMatched(topics []string, left map[string]bool) (next []string, _ error) {
	joined, clusters := e.listener.Joining(topics), &cluster.Set{Settings: e.clusters.Settings}
	defer clusters.Close()
	err := clusters.DeclareListener(joined)
	if err == nil {
		clusters.DeclareAnchor(joined)
		err = clusters.Prepare(e.running)
	}
	if e.running.Err() != nil {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	matched := newEngine(joined, clusters, e.settings, e.telemetry, e.metrics)
	e.matched.Store(matched)
	running, stop := context.WithCancel(e.running)
	defer stop()
	ended := make(chan error, 1)
	go func() {
		defer stop()
		ended <- matched.Run(running)
	}()
	next, matchErr := e.awaitMatches(running, topics, left)
	stop()
	if err = <-ended; next == nil && e.running.Err() == nil {
		// It may have ended because one of its topics is gone.
		looking, cancel := context.WithTimeout(e.running, 5*time.Second)
		defer cancel()
		next, _ = e.awaitMatches(looking, topics, left)
	}
	if next == nil {
		return nil, cmp.Or(matchErr, err)
	} else if err != nil {
		e.log.Warn("some records will be handled again", zap.Error(err))
	}
	return next, nil
}

// awaitMatches returns the declared names of the topics once they differ from the known ones, or nil when ctx ends.
func (e *Engine) awaitMatches(ctx context.Context, known []string, left map[string]bool) ([]string, error) {
	for ctx.Err() == nil {
		pause := e.rematch.Next(ctx, e.cluster.Config.MetadataRefresh())
		topics, misfits, err := e.cluster.MatchingState(ctx, e.listener)
		for _, name := range misfits {
			if !left[name] {
				left[name] = true
				e.log.Error("a matching topic is not read, because it has another partition count than the listener's state", zap.String("topic", name))
			}
		}
		switch {
		case e.fatal(err):
			return nil, kafka.Explain(err)
		case err != nil:
			if ctx.Err() == nil {
				e.log.Warn("listing the topics", zap.Error(err))
			}
			pause = e.rematch.Next(ctx, time.Second)
		case len(topics) == 0:
			// There is no group to join yet.
			e.assignment.joined.Store(true)
		case !slices.Equal(topics, known):
			return topics, nil
		}
		<-pause.Done()
	}
	return nil, nil
}

// followsPattern reports whether the engine runs others.
func followsPattern(l *plan.Listener) bool { return l.Pattern != "" && len(l.Stores) > 0 }

// matchedAll reports whether the current engine has the topics that match by now.
func (e *Engine) matchedAll(ctx context.Context) bool {
	topics, _, err := e.cluster.MatchingState(ctx, e.listener)
	if matched := e.matched.Load(); err == nil && (len(topics) == 0 || matched != nil && slices.Equal(matched.listener.Topics[1:], topics)) {
		return true
	}
	e.rematch.Send()
	return false
}
