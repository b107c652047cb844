package listener

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/record"
)

// Partition is one partition of a topic: struct{ Topic string; Partition int32 }.
type Partition = record.TopicPartition

// OnAssigned calls a method with the partitions that this replica has gained,
// before any of their records is handled. The listener fetches nothing meanwhile.
// The context ends after 60% of SHUTDOWN_TIMEOUT, and an error stops the app.
func OnAssigned[S any](method func(S, context.Context, []Partition) error) Option {
	return hook("OnAssigned", reflect.ValueOf(method), func(service S, hooks *plan.Hooks) {
		hooks.Assigned = func(ctx context.Context, partitions []Partition) error { return method(service, ctx, partitions) }
	})
}

// OnRevoked calls a method with the partitions that this replica gives up, also at
// shutdown: after their last commit, and before the next owner starts. For lost
// partitions it comes too late for both. The context ends after 10% of
// SHUTDOWN_TIMEOUT, and an error stops the app.
func OnRevoked[S any](method func(S, context.Context, []Partition) error) Option {
	return hook("OnRevoked", reflect.ValueOf(method), func(service S, hooks *plan.Hooks) {
		hooks.Revoked = func(ctx context.Context, partitions []Partition) error { return method(service, ctx, partitions) }
	})
}

// OnIdle calls a method each time that this replica has had no record for that
// long. The context ends at shutdown, and an error stops the app.
func OnIdle[S any](after time.Duration, method func(S, context.Context) error) Option {
	declare := hook("OnIdle", reflect.ValueOf(method), func(service S, hooks *plan.Hooks) {
		hooks.Idle, hooks.IdleAfter = func(ctx context.Context) error { return method(service, ctx) }, after
	})
	return topology.Option(func(d *topology.Declaration) {
		if declare(d); after <= 0 {
			d.Errorf("listener.OnIdle(%v): the time must be positive", after)
		}
	})
}

func hook[S any](event string, method reflect.Value, set func(S, *plan.Hooks)) topology.Option {
	return func(d *topology.Declaration) {
		if slices.ContainsFunc(d.Hooks, func(h topology.Hook) bool { return h.Event == event }) {
			d.Errorf("listener.%s is given twice", event)
		}
		d.Hooks = append(d.Hooks, topology.Hook{Method: topology.MethodOf[S](d, method), Event: event, Bind: func(v reflect.Value, hooks *plan.Hooks) {
			service, _ := reflect.TypeAssert[S](v)
			set(service, hooks)
		}})
	}
}
