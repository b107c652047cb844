package influx

import (
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/handlers/boat"
	"github.com/headwater/headwater/listener"
)

// The consumer groups, one for each topic.
const (
	WindGroup  = "boat-influx-wind"
	SpeedGroup = "boat-influx-speed"
	GPSGroup   = "boat-influx-gps"
)

// Module stores all three topics. It waits out an outage of any length.
var Module = fx.Options(
	boat.Topics,
	app.Settings[Settings]("INFLUX"),
	fx.Provide(newClient),
	store(boat.WindTopic, WindGroup, windPoint),
	store(boat.SpeedTopic, SpeedGroup, speedPoint),
	store(boat.GPSTopic, GPSGroup, fixPoint),
)

func store[T boat.Reading](topic, group string, toPoint func(T) point) fx.Option {
	return listener.For(func(c *client) *writer[T] { return &writer[T]{c, toPoint} },
		listener.Topics(topic),
		listener.Group(group),
		listener.OnBatch((*writer[T]).Store, listener.Batch{Records: 1000}),
		listener.Retry(listener.Backoff{Attempts: listener.Forever, Max: 5 * time.Second}),
	)
}
