package main

import (
	"context"
	"fmt"
	"time"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/internal/plan"
)

// connectionFlags are those of every command that talks to a cluster.
type connectionFlags struct {
	Brokers string        `group:"Connection" placeholder:"HOST:PORT,..." help:"Use these instead of KAFKA_BROKERS, or a named cluster's."`
	Timeout time.Duration `group:"Connection" default:"30s" help:"The longest wait for an answer from the cluster."`
}

// connect reaches the cluster that a topic or group is on.
func (f connectionFlags) connect(ctx context.Context, screen *display.Screen, on name) (*remote.Cluster, error) {
	if f.Timeout <= 0 {
		return nil, fmt.Errorf("--timeout %s: want more than 0", f.Timeout)
	}
	return remote.Connect(ctx, remote.Config{Cluster: on.cluster, Brokers: f.Brokers, Timeout: f.Timeout, Progress: screen.Progress})
}

// name is a topic or group as a service declares it: NAME or CLUSTER/NAME.
type name struct{ cluster, local string }

func (n *name) UnmarshalText(text []byte) error {
	n.cluster, n.local = plan.SplitTopic(string(text))
	if err := plan.CheckName("name", n.local); err != nil {
		return err
	}
	return plan.CheckTopic(string(text))
}

func (n name) String() string {
	if n.cluster == "" {
		return n.local
	}
	return n.cluster + "/" + n.local
}
