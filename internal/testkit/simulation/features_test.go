//go:build synctests

package simulation

import (
	"context"
	"slices"
	"time"

	"github.com/headwater/headwater/database"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
	"github.com/headwater/headwater/state/disk"
)

// feature is something that a listener can declare, or that its surroundings can be like. Each one in
// this list is played with each other that start-up accepts beside it.
type feature struct {
	name    string
	traits  traits
	options []listener.Option
}

// traits say how a feature changes the history, and what it is checked against.
type traits int

const (
	// exact allows no repeats, and unordered any order.
	exact traits = 1 << iota
	unordered
	// counts has each key's records counted in its state, timed has each set a timer, and windowed counts them in a window.
	counts
	timed
	windowed
	joined
	batched
	acksLater
	kip848
	// tight has room for few records, so that keys get parked.
	tight
	// With elections, leaders are replaced and go on answering.
	elections
	// quick has many records that take no time, so that they are handled in runs.
	quick
	// rows has each record and timer write one to a database.
	rows
	// standbys has each replica keep a copy of the others' state.
	standbys
	// pattern finds the topics by one.
	pattern
	// step has the records pass through a topic of the listener's own.
	step
)

func with(options ...listener.Option) []listener.Option { return options }

var features = []feature{
	{"exactly once", exact, with(listener.ExactlyOnce())},
	{"state", exact | counts, nil},
	{"state on disk", exact | counts, with(disk.State())},
	{"timers", exact | counts | timed, with(state.KeepTimers[int]("echo", state.WallClock), state.OnTimer((*service).echo))},
	{"windows", exact | counts | windowed, with(state.KeepWindows[int]("all", state.Windowing{Size: 1000 * time.Hour, Grace: 1000 * time.Hour}))},
	{"standbys", exact | counts | standbys, nil},
	{"a join", exact | counts | joined, nil},
	{"batches", batched, nil},
	{"no order", unordered, with(listener.Unordered())},
	{"partition order", 0, with(listener.PartitionOrder())},
	{"retry topics", unordered, with(listener.Retry(listener.Backoff{Attempts: 1}), listener.RetryTopics(slices.Repeat([]time.Duration{time.Second}, 100)...))},
	{"late acknowledgements", acksLater, nil},
	{"a breaker", 0, with(listener.Breaker(2, 300*time.Millisecond))},
	{"a rate limit", 0, with(listener.RateLimit(200))},
	{"a timeout", 0, with(listener.Timeout(time.Minute))},
	{"a filter", 0, with(listener.Filter(func(listener.Record) bool { return true }))},
	{"a dead-letter handler", 0, with(listener.OnDeadLetter(func(*service, context.Context, listener.Record) error { return nil }))},
	{"one worker", 0, with(listener.Workers(1))},
	{"a database", exact | rows, with(database.Transactional())},
	{"fixed partitions", 0, with(listener.Partitions("0-2"))},
	{"a topic pattern", pattern, nil},
	{"time order", exact, with(listener.Lateness(lateness))},
	{"a step", exact | step, with(listener.Repartition(), listener.Lateness(lateness))},
	{"expiry", exact | counts, with(state.Expire("count", 1000*time.Hour))},
	{"KIP-848", kip848, nil},
	{"little room", tight, nil},
	{"elections", elections, nil},
	{"quick handlers", quick, nil},
}

// lateness outlasts a former leader, which can hold up records that already have their time.
const lateness = 3*sessionTimeout + 2*time.Second

// mode is the features of one history.
type mode []feature

func (m mode) has(t traits) bool {
	return slices.ContainsFunc(m, func(f feature) bool { return f.traits&t != 0 })
}

func (m mode) names() (all []string) {
	for _, f := range m {
		all = append(all, f.name)
	}
	return all
}

// reader is the group that reads one of the topics.
func (m mode) reader(topic string) string {
	if m.has(step) {
		return "g-from-" + topic
	}
	return "g"
}

// letters are the topics for dead letters.
func (m mode) letters() (all []string) {
	for _, topic := range m.topics() {
		all = append(all, topic+"-dlt")
	}
	if m.has(step) {
		all = append(all, "g-repartition-dlt")
	}
	return all
}

func (m mode) topics() []string {
	if m.has(joined) {
		return []string{"in", "also"}
	}
	return []string{"in"}
}
