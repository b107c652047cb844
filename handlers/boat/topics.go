package boat

import "github.com/headwater/headwater/app"

// The topics of the three kinds of [Reading].
const (
	WindTopic  = "wind-json"
	SpeedTopic = "speed-json"
	GPSTopic   = "gps-json"
)

// Key is the key of every reading. Records of one key share a polar.
const Key = "boat"

// Topics declares the readings' topics.
var Topics = app.Topics(
	app.Topic{Name: WindTopic, Partitions: 1},
	app.Topic{Name: SpeedTopic, Partitions: 1},
	app.Topic{Name: GPSTopic, Partitions: 1},
)
