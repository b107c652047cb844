package polar

import (
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/handlers/boat"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

// The names that the polar uses on the cluster.
const (
	Group = "boat-polar"
	// Topic is compacted, and holds the latest [Cell] of each bin.
	Topic = "polar-json"
)

// Module builds the polar from the wind topic, and serves each of its [Files].
var Module = fx.Options(
	boat.Topics,
	// The open segment is never compacted, and every start of a replica reads it.
	app.Topics(app.Topic{Name: Topic, Partitions: 1, Config: map[string]string{"cleanup.policy": "compact", "segment.bytes": "4194304"}}),
	listener.For(newBuilder,
		listener.Topics(boat.WindTopic),
		listener.Group(Group),
		listener.Emits[Cell](Topic),
		state.KeepMap[string, histogram]("speeds"),
		state.KeepMap[string, bookmark]("logs"),
		listener.OnEvery((*builder).Sample),
	),
	listener.For(newView,
		listener.Topics(Topic),
		listener.Group(Group+"-view"),
		listener.Broadcast(),
		listener.OnEvery((*view).Update),
	),
)
