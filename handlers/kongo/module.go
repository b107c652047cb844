package kongo

import (
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

// The names that Kongo uses on the cluster.
const (
	Group           = "kongo"
	EventsTopic     = "kongo.events"
	ViolationsTopic = "kongo.violations"
)

// Module is the checker service. It declares its source, so it can start before any sensor has.
var Module = fx.Options(app.Topics(app.Topic{Name: EventsTopic}), checks)

// Its state makes it exactly once.
var checks = listener.For(NewChecker,
	listener.Topics(EventsTopic),
	listener.Group(Group),
	listener.Emits[Violation](ViolationsTopic),
	state.Keep[Location]("location"),
	state.KeepMap[Tag, Goods]("goods"),

	listener.On(TypeRegister, (*Checker).Register),
	listener.On(TypeLoad, (*Checker).Load),
	listener.On(TypeUnload, (*Checker).Unload),
	listener.On(TypeReading, (*Checker).Sense),
)
