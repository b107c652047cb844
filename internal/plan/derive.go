package plan

import (
	"slices"
	"time"
)

// Derive returns the listeners that read l's retry topics and, given a handler,
// its dead letters. As in Spring, their groups take a suffix.
func (l *Listener) Derive(onDeadLetter *Handler) (derived []*Listener) {
	reading := func(suffix string, topicsOf func(string) []string) *Listener {
		d := *l
		d.Parent, d.Group, d.Suffix, d.Topics = l.Group, l.Group+suffix, suffix, nil
		d.Start, d.Hooks, d.Stores, d.Disk, d.Partitions, d.Shared = time.Time{}, Hooks{}, nil, nil, nil, false
		d.Time = nil
		for _, topic := range l.Topics {
			d.Topics = append(d.Topics, slices.DeleteFunc(topicsOf(topic), func(name string) bool { return slices.Contains(d.Topics, name) })...)
		}
		derived = append(derived, &d)
		return &d
	}
	for i := range l.RetryDelays {
		if suffix := l.SuffixOfRetry(i); !slices.ContainsFunc(derived, func(d *Listener) bool { return d.Suffix == suffix }) {
			reading(suffix, func(topic string) []string { return []string{topic + suffix} })
		}
	}
	if onDeadLetter != nil {
		d := reading(DeadLetterSuffix, l.DeadLetterTopics)
		d.Suffix, _ = l.DeadLetterSuffix()
		d.ReadsDeadLetters, d.RetryDelays, d.Diversions = true, nil, nil
		d.Router = Router{Fallback: onDeadLetter, Handlers: []*Handler{onDeadLetter}}
	}
	return derived
}
