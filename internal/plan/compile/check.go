package compile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
)

// Err returns all that is wrong with a declaration, or nil.
func Err(d *topology.Declaration) error {
	var all []error
	for _, err := range slices.Concat(d.Errors, d.Policy.Errors) {
		all = append(all, fmt.Errorf("listener %s: %w", d.Group, err))
	}
	if all == nil {
		return nil
	}
	return topology.ConfigError{Err: errors.Join(all...)}
}

func checkTopics(d *topology.Declaration) {
	if err := plan.CheckName("group", d.Group); err != nil {
		d.Errorf("%w, with listener.Group", err)
	}
	for _, topic := range slices.Concat(d.Topics, d.Outputs) {
		if err := plan.CheckTopic(topic); err != nil {
			d.Errorf("%w", err)
		}
	}
	if _, err := d.Outline().Matcher(); err != nil {
		d.Errorf("listener.TopicPattern: %w", err)
	}
	if len(d.Topics) == 0 && d.Pattern == "" && (d.Time == nil || len(d.Time.After) == 0) {
		d.Errorf("no topic; add listener.Topics")
		return
	}
	for _, topic := range d.Topics {
		exits := d.Outline().DeadLetterTopics(topic)
		if i := slices.IndexFunc(exits, func(exit string) bool { return slices.Contains(d.Topics, exit) }); i >= 0 && exits[i] != topic+plan.DeadLetterSuffix {
			d.Errorf("it would read its own dead letters from topic %s; use listener.OnDeadLetter", exits[i])
		}
	}
	elsewhere := func(topic string) bool {
		home, _ := plan.SplitTopic(d.Outline().Home())
		cluster, _ := plan.SplitTopic(topic)
		return cluster != home
	}
	if slices.ContainsFunc(d.Topics, elsewhere) {
		d.Errorf("its topics are on different clusters; give each cluster a listener of its own")
	}
	if i := slices.IndexFunc(d.Outputs, elsewhere); i >= 0 && d.ExactlyOnce {
		d.Errorf("exactly once, which state turns on too, cannot span two clusters, but %s and %s are on different ones", d.Outline().Home(), d.Outputs[i])
	}
}

func checkCombinations(d *topology.Declaration) {
	state, pattern, retryTopics := len(d.Stores) > 0, d.Pattern != "", len(d.RetryDelays) > 0
	letters := slices.ContainsFunc(d.Routes, func(r topology.Route) bool { return r.Role == topology.DeadLetter })
	_, suffixed := d.Outline().DeadLetterSuffix()
	for _, rule := range []struct {
		broken bool
		reason string
	}{
		{d.Policy.Topic != "", "listener.InTopic follows a handler's method; the listener's topics are named with listener.Topics"},
		{d.RowsExpire, "state.RowsExpire is an option of state.ReadTable"},
		{!state && d.Disk != nil, "disk.State has no state to keep; declare some, or remove it"},
		{state && d.Order == plan.Unordered, "state needs the records of a key in order, because its changelog keeps only a key's last value; " +
			"remove listener.Unordered"},
		{state && retryTopics, "a retry topic is read by another consumer group, whose members do not own the partition's state; " +
			"use listener.Retry in place of listener.RetryTopics"},
		{d.Broadcast && d.Transactional, "database.Transactional cannot go with listener.Broadcast, where every replica handles each record, and again at each start"},
		{d.Shared && (d.ExactlyOnce || d.Transactional), "listener.ShareGroup cannot go with state, listener.ExactlyOnce or database.Transactional, " +
			"because a share group has no commits that a transaction could hold"},
		{d.Shared && (d.Broadcast || d.Partitions != nil || slices.ContainsFunc(d.Hooks, func(h topology.Hook) bool { return h.Event != "OnIdle" })),
			"listener.ShareGroup cannot go with listener.Broadcast, Partitions, OnAssigned or OnRevoked, because its members get records and not partitions"},
		{d.Shared && (pattern || !d.Start.IsZero() && !d.Start.Equal(plan.Latest)), "listener.ShareGroup cannot go with listener.TopicPattern or FromTime, " +
			"because a share group subscribes to names, and starts at the earliest or the latest record"},
		{pattern && letters && !suffixed, "listener.OnDeadLetter can go with listener.TopicPattern only where a suffix names all dead-letter topics, " +
			"so not with listener.DeadLetterIf or another form of KAFKA_DEAD_LETTER_TOPIC"},
		{d.Partitions != nil && pattern, "listener.Partitions needs listener.Topics, because a topic that is found later may not have those partitions"},
		{pattern && len(d.Topics) > 0, "listener.TopicPattern stands in for listener.Topics; remove one"},
		{d.Broadcast && (d.ExactlyOnce || retryTopics || letters), "listener.Broadcast keeps nothing across restarts, because each run has a new consumer group " +
			"with no commits, so it cannot go with state, listener.ExactlyOnce, listener.RetryTopics or listener.OnDeadLetter"},
	} {
		if rule.broken {
			d.Errorf("%s", rule.reason)
		}
	}
}

// checkGuards refuses one that would never be asked.
func checkGuards(d *topology.Declaration) {
	for _, guard := range d.Policy.Guards {
		if !slices.ContainsFunc(d.Routes, func(r topology.Route) bool {
			return r.Param == guard.Type && !r.Batched && r.Role != topology.DeadLetter
		}) {
			d.Errorf("%s is for single records, and no handler takes a %v", guard.Option, guard.Type)
		}
	}
}

// checkDue pairs windows and timers with their handlers.
func checkDue(d *topology.Declaration) {
	handled := map[*plan.Store]bool{}
	for _, route := range d.Routes {
		if route.Role != topology.Due {
			continue
		}
		if handled[d.StoreOf(route)] = true; d.StoreOf(route) == nil {
			d.Errorf("handler %s takes a %v, but no state.KeepWindows or state.KeepTimers declares those", route.Name, route.Param)
		}
	}
	for _, store := range d.Stores {
		if store.Due != nil && !store.MayGoUnhandled && !handled[store] {
			d.Errorf("timers %q have no handler; add state.OnTimer with a method that takes a %v", store.Name, store.Due)
		}
	}
}
