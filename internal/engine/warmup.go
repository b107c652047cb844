package engine

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/ops/peer"
)

const warmUpPoll, standbyLagInterval = 200 * time.Millisecond, 2 * time.Second

// hasStandbys is false for fixed partitions, which never move.
func (e *Engine) hasStandbys() bool {
	return e.settings.Standby && e.dispatcher.Changelog != nil && e.listener.Partitions == nil
}

// startStandbys has them follow their changelog until the shutdown begins. Their reader works until life ends.
func (e *Engine) startStandbys(life context.Context, s *standbys, spawn func(func())) {
	spawn(func() {
		if err := s.reader.Run(life); err != nil {
			e.halt(fmt.Errorf("following %s: %w", s.restorer.topic.Name, err))
		}
	})
	for _, p := range s.all {
		spawn(func() { s.keep(e.running, p) })
	}
	spawn(func() {
		for range clock.Every(e.running, standbyLagInterval) {
			s.measure(e.running)
		}
	})
}

// warmUp keeps the replica out of its group until it could take any partition without a pause, for as long as the others have them all.
func (e *Engine) warmUp(s *standbys) {
	e.warming.Store(true)
	defer e.warming.Store(false)
	began := time.Now()
	ctx, cancel := context.WithTimeout(e.running, e.settings.WarmUp)
	defer cancel()
	for unowned := time.Duration(0); ctx.Err() == nil; clock.Sleep(ctx, warmUpPoll) {
		// Between two assignments, a partition that moves has no owner for a moment.
		switch needed, perhaps := e.needed(ctx, s); {
		case needed || perhaps && unowned >= time.Second:
			return
		case s.measure(ctx):
			e.log.Info("the standbys have caught up", zap.Duration("took", time.Since(began)))
			return
		case perhaps:
			unowned += warmUpPoll
		default:
			unowned = 0
		}
	}
	if e.running.Err() == nil && e.settings.WarmUp > 0 {
		e.log.Warn("joining before the standbys have caught up, because STATE_WARM_UP has passed")
	}
}

// needed reports whether a partition has no live owner, or perhaps none. A static member of this replica's name is its former self.
func (e *Engine) needed(ctx context.Context, s *standbys) (needed, perhaps bool) {
	admin, config := e.cluster.Admin, e.cluster.Config
	if members, err := admin.Members(ctx, e.group); err != nil || len(members) == 0 {
		return err == nil, false
	}
	owners, err := admin.Owners(ctx, e.group)
	for _, p := range s.all {
		name, _ := peer.Parse(owners[e.sharedOut(p.id.Partition)])
		needed, perhaps = needed || name == config.ClientID() && config.Properties["group.instance.id"] != "", perhaps || name == "" && err == nil
	}
	if perhaps && !needed {
		// The members of a group that is rebalancing take all partitions themselves.
		rebalancing, err := admin.Rebalancing(ctx, e.group)
		perhaps = err == nil && !rebalancing
	}
	return needed, perhaps
}
