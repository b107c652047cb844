package app

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/plan"
)

// Control pauses and resumes this replica's listeners, which it knows by their
// groups. Any constructor can take it, for use from its start hook on. It is safe
// for concurrent use, also from a handler.
type Control struct {
	mu       sync.Mutex
	log      *zap.Logger
	switches map[string]*plan.Switch
}

func newControl() *Control { return &Control{} }

// Pause lets running handlers finish and starts no more, also for the listener's
// retries and dead letters. The listener keeps its partitions, and stays ready.
func (c *Control) Pause(group string) error { return c.set(group, true) }

// Resume undoes Pause.
func (c *Control) Resume(group string) error { return c.set(group, false) }

// Paused reports whether there is such a listener and it is paused.
func (c *Control) Paused(group string) bool {
	s, err := c.find(group)
	return err == nil && s.Paused()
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
