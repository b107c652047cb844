package process

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/headwater/headwater/internal/record"
)

// Announce calls a hook for partitions, if there is a hook and a partition.
func Announce(ctx context.Context, name string, hook func(context.Context, []record.TopicPartition) error, ids []record.TopicPartition) error {
	if hook == nil || len(ids) == 0 {
		return nil
	}
	return guarded("the "+name+" hook", func() error { return hook(ctx, ids) })
}

func guarded(name string, hook func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("%s panicked: %v", name, v)
		}
	}()
	if err := hook(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// WatchIdle calls the idle hook each time that its interval has passed since the
// last activity or call, until ctx ends. Then stop waits for a call in progress.
func (d *Dispatcher) WatchIdle(ctx context.Context, lastActive func() time.Time, failed func(error)) (stop func()) {
	hooks := d.Listener.Hooks
	if hooks.Idle == nil {
		return func() {}
	}
	var mu sync.Mutex
	var cancel func() bool
	var check func()
	check = func() {
		mu.Lock()
		defer mu.Unlock()
		if ctx.Err() != nil {
			return
		}
		wait := lastActive().Add(hooks.IdleAfter).Sub(d.Clock.Now())
		if wait <= 0 {
			wait = hooks.IdleAfter
			if err := guarded("the OnIdle hook", func() error { return hooks.Idle(ctx) }); err != nil && ctx.Err() == nil {
				failed(err)
			}
		}
		cancel = d.Clock.AfterFunc(wait, check)
	}
	mu.Lock()
	defer mu.Unlock()
	cancel = d.Clock.AfterFunc(hooks.IdleAfter, check)
	return func() {
		mu.Lock()
		defer mu.Unlock()
		cancel()
	}
}
