package topology

import (
	"context"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
)

// Rig is what package listenertest supplies to an app, to run it in a test.
type Rig struct {
	// Env comes before the overrides of app.Env.
	Env   map[string]string
	Log   *zap.Logger
	Clock clock.Clock
	// Client, if set, gives each cluster a client in place of the one that the build links.
	Client func(cluster string) kafka.Client
	// Serial gives each listener one worker, whatever it asks for.
	Serial bool
	// Sender, if set, wraps the one that producers use.
	Sender func(Sender) Sender
	// Engines is filled by the app, with one for each listener.
	Engines []Engine
}

// Engine is a running listener, as a test sees it.
type Engine interface {
	// Settle waits until the listener can go on only when time passes or records come. The
	// result differs from the last if it has done anything since.
	Settle(context.Context) (progress uint64, err error)
	// Busy reports whether a handler is running.
	Busy() bool
}
