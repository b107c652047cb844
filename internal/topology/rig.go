package topology

import (
	"context"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
)

// Rig is what package listenertest supplies to an app, to run it in a test.
type Rig struct {
	// Env comes before the overrides of app.Env.
	Env   map[string]string
	Log   *zap.Logger
	Clock clock.Clock
	// Sender, if set, stands in for Kafka: the app opens no client and runs no
	// listener.
	Sender Sender
	// Quiet is filled by the app, for each listener that it runs. A function
	// reports whether the listener has nothing left to do for now, and how far it
	// has read.
	Quiet []func(context.Context) (quiet bool, progress int64)
}
