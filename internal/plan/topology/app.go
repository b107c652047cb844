package topology

import (
	"context"
	"errors"
	"strings"

	"github.com/headwater/headwater/internal/record"
)

// Topic asks for a topic to exist. Zero fields follow the settings.
type Topic struct {
	Name              string
	Partitions        int
	ReplicationFactor int
	Config            map[string]string
}

// ErrBadRecord marks the error of a [Sender] that sent nothing, because a topic would never accept a record.
var ErrBadRecord = errors.New("the record cannot be sent")

// Sender produces records outside any handler.
type Sender interface {
	// Send writes the records to a declared topic, in order, and waits for the
	// acknowledgements.
	Send(ctx context.Context, topic string, outs []*record.Out) error
}

// Sending is embedded in a listener.Producer, whose records go to that sender.
type Sending struct{ Sender Sender }

// TableGroup is the one that a table's reader names, for a client that needs one. It has no
// members and no commits.
const TableGroup = "headwater.tables"

// ReplyGroup starts the name of the group that reads the replies to a topic's requests.
func ReplyGroup(topic string) string { return "replies." + strings.ReplaceAll(topic, "/", ".") }

// The fx value groups through which modules hand their parts to the app.
const (
	ListenersGroup = `group:"headwater.listeners,flatten"` // of *plan.Listener
	TopicsGroup    = `group:"headwater.topics"`            // of Topic
	TablesGroup    = `group:"headwater.tables"`            // of *plan.Table
)
