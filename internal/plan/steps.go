package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// CheckSteps refuses an app in which a step would wait for marks that never come, or get records that no mark covers.
func CheckSteps(all []*Listener) (err error) {
	find := func(is func(*Listener) bool) *Listener {
		if i := slices.IndexFunc(all, is); i >= 0 {
			return all[i]
		}
		return nil
	}
	next := map[*Listener][]*Listener{}
	for _, l := range all {
		for _, topic := range l.Feeds {
			_, group := SplitTopic(strings.TrimSuffix(topic, StepSuffix))
			switch step := find(func(s *Listener) bool { return s.IsStep() && s.Topics[0] == topic }); {
			case step == nil || !slices.Contains(step.Time.After, l.Group):
				err = errors.Join(err, fmt.Errorf("listener %s feeds %s, but the app has no listener of that group with listener.After(%q) on its cluster", l.Group, group, l.Group))
			case step.Time.Arrival != l.Time.Arrival:
				err = errors.Join(err, fmt.Errorf("listener %s feeds %s, so both or neither must have listener.ArrivalOrder", l.Group, group))
			default:
				next[l] = append(next[l], step)
			}
		}
		for i := 0; l.IsStep() && i < len(l.Time.After); i++ {
			if group := l.Time.After[i]; find(func(f *Listener) bool { return f.Group == group && slices.Contains(f.Feeds, l.Topics[0]) }) == nil {
				err = errors.Join(err, fmt.Errorf("listener %s comes after %s, but the app has no listener of that group with listener.Feeds(%q) on its cluster", l.Group, group, l.Group))
			}
		}
	}
	for _, l := range all {
		seen := map[*Listener]bool{}
		for reach := slices.Clone(next[l]); len(reach) > 0; reach = reach[1:] {
			if !seen[reach[0]] {
				seen[reach[0]], reach = true, append(reach, next[reach[0]]...)
			}
		}
		if seen[l] {
			err = errors.Join(err, fmt.Errorf("listener %s feeds itself, directly or through others, and would wait for its own watermark", l.Group))
		}
	}
	return err
}
