package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
)

// errAwaited says that topics are missing which the service leaves to others to create.
var errAwaited = errors.New("waiting for topics that this service only reads")

// adviceLasts spares the cluster a listing of all its topics in each round.
const adviceLasts = 30 * time.Second

// awaited is the latest report of such topics.
type awaited struct {
	topics []*spec
	since  time.Time
	err    error
}

// await reports the topics to the log and to [Set.Ready].
func (c *Cluster) await(ctx context.Context, topics []*spec) {
	if last := c.awaited.Load(); last != nil && slices.Equal(last.topics, topics) && time.Since(last.since) < adviceLasts {
		return
	}
	var lines strings.Builder
	for _, p := range topics {
		fmt.Fprintf(&lines, "\n  %s%s", p.topic.Name, c.suggestion(ctx, p))
	}
	err := fmt.Errorf("%w; correct the name, have its owner create it, or declare it with app.Topics "+
		"(on your own machine, HEADWATER_DEVELOPMENT=true creates it):%s", errAwaited, lines.String())
	c.awaited.Store(&awaited{topics, time.Now(), err})
	c.Config.Log.Error("the service is not ready", zap.Error(err))
}

// missing returns which topics the cluster is waited for to have, or nil.
func (c *Cluster) missing() error {
	select {
	case <-c.prepared:
	default:
		if last := c.awaited.Load(); last != nil {
			return last.err
		}
	}
	return nil
}
