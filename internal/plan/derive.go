package plan

import (
	"slices"
	"time"
)

// Derive returns the listeners that read l's retry topics and, given a handler,
// its dead letters. As in Spring, their groups take their topics' suffixes.
func (l *Listener) Derive(onDeadLetter *Handler) (derived []*Listener) {
	reading := func(suffix string) *Listener {
		d := *l
		d.Parent, d.Group, d.Suffix, d.Topics = l.Group, l.Group+suffix, suffix, nil
		d.Start, d.Hooks, d.Stores, d.Disk, d.Partitions = time.Time{}, Hooks{}, nil, nil, nil
		d.Shared = false
		for _, topic := range l.Topics {
			d.Topics = append(d.Topics, topic+suffix)
		}
		derived = append(derived, &d)
		return &d
	}
	for i := range l.RetryDelays {
		if suffix := l.SuffixOfRetry(i); !slices.ContainsFunc(derived, func(d *Listener) bool { return d.Suffix == suffix }) {
			reading(suffix)
		}
	}
	if onDeadLetter != nil {
		d := reading(DeadLetterSuffix)
		d.RetryDelays, d.Router = nil, Router{Fallback: onDeadLetter, Handlers: []*Handler{onDeadLetter}}
	}
	return derived
}
