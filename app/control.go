package app

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/engine"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/listener"
)

// Control pauses, resumes and seeks this replica's listeners, which it knows by their
// groups. Any constructor can take it, for use from its start hook on. It is safe
// for concurrent use, also from a handler.
type Control struct {
	mu       sync.Mutex
	log      *zap.Logger
	switches map[string]*plan.Switch
	// engines are by group, and complete once the app is built.
	engines map[string]*engine.Engine
}

func newControl() *Control { return &Control{engines: map[string]*engine.Engine{}} }

// Pause lets running handlers finish and starts no more, also for the listener's
// retries and dead letters. The listener keeps its partitions, and stays ready.
func (c *Control) Pause(group string) error { return c.set(group, true) }

// Resume undoes Pause, and starts a listener that has listener.OnDemand.
func (c *Control) Resume(group string) error { return c.set(group, false) }

// Paused reports whether there is such a listener and it is paused.
func (c *Control) Paused(group string) bool {
	s, err := c.find(group)
	return err == nil && s.Paused()
}

// SeekToTime moves each partition that the listener has on this replica to its first record with
// a timestamp of t or later, or else to its end. The zero time is its earliest record.
//
// It waits for the running handlers and commits what they have done, so it must not be called
// from one of them or from a hook. A listener with state cannot seek.
//
// The new offsets are committed, so they hold after a restart.
func (c *Control) SeekToTime(ctx context.Context, group string, t time.Time) error {
	e, err := c.engine(group)
	if err != nil {
		return err
	}
	return e.SeekToTime(ctx, t)
}

// SeekToOffset is [Control.SeekToTime] for one partition, which this replica must have. Its
// topic is named as the listener declares it, or in full as its hooks and records have it.
func (c *Control) SeekToOffset(ctx context.Context, group string, partition listener.Partition, offset int64) error {
	e, err := c.engine(group)
	if err != nil {
		return err
	}
	return e.SeekToOffset(ctx, partition, offset)
}

func (c *Control) engine(group string) (*engine.Engine, error) {
	_, err := c.find(group)
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.engines[group], err
}

func (c *Control) add(e *engine.Engine) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.engines[e.Group()] = e
}

func (c *Control) set(group string, paused bool) error {
	s, err := c.find(group)
	if err == nil {
		s.Set(paused)
		c.log.Info("switched", zap.String("listener", group), zap.Bool("paused", paused))
	}
	return err
}

func (c *Control) find(group string) (*plan.Switch, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.switches == nil {
		return nil, fmt.Errorf("listener %s does not exist yet; use app.Control from a start hook on, not in a constructor", group)
	}
	if c.switches[group] == nil {
		return nil, fmt.Errorf("no listener is in group %s; there are %v", group, slices.Sorted(maps.Keys(c.switches)))
	}
	return c.switches[group], nil
}

func (c *Control) attach(listeners []*plan.Listener, log *zap.Logger) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.switches, c.log = map[string]*plan.Switch{}, log
	for _, l := range listeners {
		if c.switches[l.Group] != nil {
			return fmt.Errorf("two listeners are in group %s: name them apart with listener.Group", l.Group)
		}
		c.switches[l.Group] = l.Switch
	}
	return nil
}
