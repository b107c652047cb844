package engine

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
)

const rebalanceInterval = 10 * time.Second

// watchRebalances says when the group has been rebalancing for longer than any member's revoke or death
// explains. Neither client tells, and the partitions that have an owner keep running meanwhile.
func (e *Engine) watchRebalances(ctx context.Context) {
	if e.listener.Partitions != nil || e.listener.Broadcast {
		return
	}
	patience := e.settings.ShutdownTimeout + e.settings.SessionTimeout
	if e.settings.KIP848 {
		// The brokers' default session timeout.
		patience = e.settings.ShutdownTimeout + 45*time.Second
	}
	var since, told time.Time
	for clock.Sleep(ctx, rebalanceInterval) {
		switch rebalancing, err := e.cluster.Admin.Rebalancing(ctx, e.group); {
		case err != nil:
		case !rebalancing:
			if !told.IsZero() {
				e.log.Info("the group's rebalance has ended", zap.String("group", e.group))
			}
			since, told = time.Time{}, time.Time{}
		case since.IsZero():
			since = time.Now()
		case time.Since(since) >= patience && time.Since(told) >= time.Minute:
			told = time.Now()
			e.log.Error("the group is stuck in a rebalance, so some partitions may have no owner; look for a member that hangs or keeps restarting",
				zap.String("group", e.group), zap.Duration("for", time.Since(since).Round(time.Second)))
		}
	}
}
