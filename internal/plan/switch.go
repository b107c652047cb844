package plan

import (
	"context"
	"sync"
	"sync/atomic"
)

// Switch pauses listeners. The zero value is running.
type Switch struct {
	paused   atomic.Bool
	watchers []func()
	// started is nil unless the listeners wait for the first resume, which closes it.
	started chan struct{}
	start   sync.Once
}

// NewSwitch returns one that is running, or one whose listeners do not start until it is resumed.
func NewSwitch(onDemand bool) *Switch {
	s := new(Switch)
	if onDemand {
		s.started = make(chan struct{})
		s.paused.Store(true)
	}
	return s
}

// Started reports whether the listeners may join their groups.
func (s *Switch) Started() bool {
	select {
	case <-s.started:
		return true
	default:
		return s.started == nil
	}
}

// AwaitStart reports whether they may before ctx ends.
func (s *Switch) AwaitStart(ctx context.Context) bool {
	if s.started != nil {
		select {
		case <-s.started:
		case <-ctx.Done():
		}
	}
	return s.Started()
}

// Watch has changed called after each Set. It is for start-up only.
func (s *Switch) Watch(changed func()) { s.watchers = append(s.watchers, changed) }

// Set pauses or resumes.
func (s *Switch) Set(paused bool) {
	if s.paused.Store(paused); !paused && s.started != nil {
		s.start.Do(func() { close(s.started) })
	}
	for _, changed := range s.watchers {
		changed()
	}
}

// Paused reports whether no handler may start.
func (s *Switch) Paused() bool { return s.paused.Load() }
