package triangle

import (
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

// The names that the service uses on the cluster.
const (
	SmootherGroup  = "triangle-smoother"
	JoinerGroup    = "triangle-joiner"
	PositionsTopic = "triangle.positions"
	SmoothedTopic  = "triangle.smoothed"
	TrianglesTopic = "triangle.triangles"
	DelaysTopic    = "triangle.delays"
	// JoinerTopic is the one through which the smoother feeds the joiner.
	JoinerTopic = JoinerGroup + "-repartition"
)

// The spans of event time that the service goes by.
const (
	// Smoothing is how much of one vertex makes a [Smoothed]. It divides a minute.
	Smoothing = 12 * time.Second
	// Retention is how long a minute waits for its slowest vertex, and is kept.
	Retention = 3 * time.Hour
)

// Input declares the topic of positions, for whichever app is first to create it.
//
// The broker stamps its records, so that a monitor whose clock is ahead cannot vouch for itself.
var Input = app.Topics(app.Topic{Name: PositionsTopic, Config: map[string]string{"message.timestamp.type": "LogAppendTime"}})

// Module is the service. Its state makes both listeners exactly once.
var Module = fx.Options(
	Input,
	listener.For(newSmoother,
		listener.Group(SmootherGroup),
		listener.Topics(PositionsTopic),
		// Each monitor has its own clock, so the steps go by when the positions were written.
		listener.ArrivalOrder(),
		listener.Emits[Smoothed](SmoothedTopic),
		listener.Feeds[Smoothed](JoinerGroup),
		state.KeepWindows[sum]("sums", state.Windowing{Size: Smoothing}),

		listener.OnEvery((*smoother).add),
		state.OnClose((*smoother).emit),
	),
	listener.For(newJoiner,
		listener.Group(JoinerGroup),
		listener.After(SmootherGroup),
		listener.ArrivalOrder(),
		listener.Emits[Triangle](TrianglesTopic),
		listener.Emits[Delays](DelaysTopic),
		state.KeepWindows[minute]("minutes", state.Windowing{Size: time.Minute, Grace: Retention, Retention: Retention}),
		state.Keep[progress]("progress"),
		state.Keep[Shape]("reference"),

		listener.OnEvery((*joiner).add),
		state.OnClose((*joiner).emit),
	),
)
