package listener

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
)

// topicSet holds the topics that are declared for values of one type, and the one that is chosen.
type topicSet[T any] struct {
	all []*destination[T]
	// to is nil if unknown says that the choice was none of them.
	to      *destination[T]
	unknown error
}

// outletsOf returns those for values of type T.
func outletsOf[T any](all []topology.Outlet) []topology.Outlet {
	return slices.DeleteFunc(slices.Clone(all), func(o topology.Outlet) bool { return o.Type != reflect.TypeFor[T]() })
}

// openTopicSet chooses the first outlet.
func openTopicSet[T any](env *topology.Environment, outlets []topology.Outlet) (*topicSet[T], error) {
	var all []*destination[T]
	for _, o := range outlets {
		to, err := openDestination[T](env, o)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(all, func(d *destination[T]) bool { return d.declared == to.declared }) {
			return nil, topology.ConfigError{Err: declaredTwice[T](to.declared)}
		}
		all = append(all, to)
	}
	return &topicSet[T]{all: all, to: all[0]}, nil
}

func declaredTwice[T any](topic string) error {
	return fmt.Errorf("topic %s is declared twice for type %v; declare it once, and give each record the headers that differ", topic, reflect.TypeFor[T]())
}

// choose leaves a set that was not injected nil.
func (s *topicSet[T]) choose(topic string) *topicSet[T] {
	if s == nil {
		return nil
	}
	// A step goes by its group.
	for _, suffix := range [...]string{"", plan.StepSuffix} {
		if i := slices.IndexFunc(s.all, func(d *destination[T]) bool { return d.declared == topic+suffix || d.Topic == topic+suffix }); i >= 0 {
			return &topicSet[T]{all: s.all, to: s.all[i]}
		}
	}
	var names []string
	for _, to := range s.all {
		names = append(names, to.Topic)
	}
	return &topicSet[T]{all: s.all, unknown: fmt.Errorf("topic %.200q is not among those declared for type %v: %v", topic, reflect.TypeFor[T](), names)}
}
