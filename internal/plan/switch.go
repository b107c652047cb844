package plan

import "sync/atomic"

// Switch pauses listeners. The zero value is running.
type Switch struct {
	paused   atomic.Bool
	watchers []func()
}

// Watch has changed called after each Set. It is for start-up only.
func (s *Switch) Watch(changed func()) { s.watchers = append(s.watchers, changed) }

// Set pauses or resumes.
func (s *Switch) Set(paused bool) {
	s.paused.Store(paused)
	for _, changed := range s.watchers {
		changed()
	}
}

// Paused reports whether no handler may start.
func (s *Switch) Paused() bool { return s.paused.Load() }
