package compile

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/environ"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
)

func route(role topology.Role, value string) topology.Route {
	return topology.Route{
		Method: topology.Method{Name: "handles " + value}, Role: role, Value: value, Param: reflect.TypeFor[string](),
		Compile: func(*topology.Environment, topology.Policy) (func(reflect.Value) *plan.Handler, error) {
			return func(reflect.Value) *plan.Handler { return new(plan.Handler) }, nil
		},
	}
}

func TestOneDeclarationServesAppsWithDifferentSettings(t *testing.T) {
	d := topology.Declaration{
		Group: "g", Topics: []string{"${IN}"}, TypeHeader: "type", RetryDelays: []time.Duration{time.Second},
		Routes: []topology.Route{route(topology.ByValue, "a"), route(topology.DeadLetter, "")},
	}
	for in, want := range map[string][]string{"x": {"x", "x-retry", "x-dlt"}, "y, z;y": {"y", "z", "y-retry", "z-retry", "y-dlt", "z-dlt"}} {
		checked, err := Check(d, &topology.Environment{Vars: environ.Vars{"IN": in}})
		if err != nil {
			t.Fatal(err)
		}
		listeners, read := checked.Bind(reflect.Value{}, func(*plan.Handler, topology.Route) {}), []string(nil)
		for _, l := range listeners {
			read = append(read, l.Topics...)
		}
		if h := listeners[0].Router.ByValue["a"]; !slices.Equal(read, want) || h.Retry.Attempts != 1 {
			t.Errorf("with %q they read %v, and try %d times in place", in, read, h.Retry.Attempts)
		}
	}
}

func TestEveryMistakeOfADeclarationIsNamedAtOnce(t *testing.T) {
	_, err := Check(topology.Declaration{
		Group: "two words", Topics: []string{"a", "other/b"}, TypeHeader: "type", Order: plan.Unordered, Stores: []*plan.Store{{Name: "s"}}, Partitions: new("3-1"),
		Routes: []topology.Route{route(topology.ByValue, "a")},
	}, new(topology.Environment))
	for _, want := range []string{`group "two words"`, "different clusters", "remove listener.Unordered", "listener.Partitions"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q is not in: %v", want, err)
		}
	}
}
