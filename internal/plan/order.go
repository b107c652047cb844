package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/headwater/headwater/internal/order"
)

// StepSuffix follows a step's group in the name of the topic that it reads.
const StepSuffix = "-repartition"

// DefaultMaxAhead is how far ahead of its record's timestamp, or of the clock, an event time may be.
const DefaultMaxAhead = 24 * time.Hour

// TimeOrder is how a listener hands its records over by their times, and not by their offsets.
type TimeOrder struct {
	// Lateness is how far a record of its topics may lie behind one before it and, with Clock, behind the clock.
	Lateness time.Duration
	Clock    bool
	// Arrival goes by timestamps whatever the event time is, and calls no record late.
	Arrival bool
	// FromPayload is set if records have to be decoded for their times. MaxAhead is the limit for a timestamp.
	FromPayload bool
	MaxAhead    time.Duration
	// Passes is set for a listener that only gives a step one of its topics.
	Passes bool
	// Step is set if the listener reads a topic of its own, and takes its watermark from the marks of the groups in After.
	Step  bool
	After []string
	// Sources, once a step is split, are the topics that it has declared.
	Sources []string
	split   bool
}

// NoteStore stands for the partitions' notes, so that a listener in time order has a changelog.
var NoteStore = &Store{Name: order.Store, Single: true}

// InTimeOrder reports whether the listener's windows, timers and expiry go by its watermark, and not by each key's stream time.
func (l *Listener) InTimeOrder() bool { return l.Time != nil && !l.Time.Arrival }

// IsStep reports whether the listener reads a topic that others feed.
func (l *Listener) IsStep() bool { return l.Time != nil && l.Time.Step }

// HoldsBack is how far before the watermark the time of a closing window can lie.
func (l *Listener) HoldsBack() (longest time.Duration) {
	for _, s := range l.Stores {
		if l.InTimeOrder() && s.Due != nil {
			longest = max(longest, s.Grace)
		}
	}
	return longest
}

// Split has a step read its own topic, and returns a listener for each topic that it has declared, to feed that
// one. Those have no handler yet.
func (l *Listener) Split() (feeders []*Listener) {
	if !l.IsStep() || l.Time.split {
		return nil
	}
	step, home := *l.Time, slices.Concat(l.Topics, l.Time.After, []string{""})[0]
	_, name := SplitTopic(home)
	topic := strings.TrimSuffix(home, name) + l.Group + StepSuffix
	passing := step
	passing.Step, passing.After, passing.Passes = false, nil, true
	step.After, step.Sources, step.split = nil, l.Topics, true
	for _, declared := range l.Time.After {
		_, group := SplitTopic(declared)
		step.After = append(step.After, group)
	}
	for _, source := range l.Topics {
		_, name := SplitTopic(source)
		feeders = append(feeders, &Listener{
			Group: l.Group + "-from-" + name, Topics: []string{source}, Outputs: []string{topic}, Feeds: []string{topic},
			Stores: []*Store{NoteStore}, Codecs: []*Codec{{}}, Time: &passing,
			ExactlyOnce: true, Start: l.Start, Switch: l.Switch, Naming: l.Naming, Diversions: l.Diversions,
		})
		step.After = append(step.After, feeders[len(feeders)-1].Group)
	}
	l.Time, l.Topics, l.Start = &step, []string{topic}, time.Time{}
	return feeders
}
