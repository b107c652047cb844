package topology

import (
	"context"
	"time"

	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/scheduler"
)

// Listener is one consumer group's worth of handlers. Names are as declared,
// without the prefix from the settings.
type Listener struct {
	Group   string
	Topics  []string
	Outputs []string
	Stores  []*Store
	Router  Router

	Order       scheduler.Order
	ExactlyOnce bool
	Retry       Retry
	// Workers is 0 to follow the settings.
	Workers int
	// Timeout is 0 when handlers have none.
	Timeout time.Duration
}

// Store is one named piece of a listener's state.
type Store struct {
	Name string
	// NewTable returns the store's empty share of one partition.
	NewTable func() Table
}

// Table is one store's data for one partition.
type Table interface {
	// Load adds an entry from the changelog. The field is a map's key.
	Load(key, field string, value []byte) error
}

// Retry says how often and how soon a failed record is tried again.
type Retry struct {
	// Attempts counts the first one too; a negative number has no end.
	Attempts   int
	First, Max time.Duration
}

// Allows reports whether another attempt may follow that many failed ones.
func (r Retry) Allows(failed int) bool { return r.Attempts < 0 || failed < r.Attempts }

// Delay is the pause after that many failed attempts. It doubles up to Max.
func (r Retry) Delay(failed int) time.Duration {
	delay := r.First
	for ; failed > 1 && delay < r.Max; failed-- {
		delay += min(delay, r.Max-delay)
	}
	return delay
}

// Topic asks for a topic to exist. Zero fields follow the settings.
type Topic struct {
	Name              string
	Partitions        int
	ReplicationFactor int
	Config            map[string]string
}

// Sender produces records outside any handler.
type Sender interface {
	// Send writes the records to a declared topic, in order, and waits for the
	// acknowledgements.
	Send(ctx context.Context, topic string, outs []*record.Out) error
}

// The fx value groups through which modules hand their parts to the app.
const (
	ListenersGroup = `group:"headwater.listeners"` // of *Listener
	TopicsGroup    = `group:"headwater.topics"`    // of Topic
)
