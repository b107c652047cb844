package kafka

import (
	"cmp"
	"strconv"
)

const (
	minInSyncReplicas = "min.insync.replicas"
	uncleanElection   = "unclean.leader.election.enable"
)

// Replication is what keeps a topic's records when brokers fail. A zero field stands for the
// broker's default.
type Replication struct {
	Factor int
	// MinInSync and CleanElection are what the topic sets itself. What it takes from the broker,
	// a new topic takes too, and a managed cluster may refuse to be told.
	MinInSync     int
	CleanElection bool
}

// AddPartition notes a partition's number of replicas. The least counts, since one that is being
// moved has more for a while.
func (r *Replication) AddPartition(replicas int) {
	if r.Factor == 0 || replicas < r.Factor {
		r.Factor = replicas
	}
}

// AddProperty notes a property that the topic sets itself.
func (r *Replication) AddProperty(name, value string) {
	switch name {
	case minInSyncReplicas:
		r.MinInSync, _ = strconv.Atoi(value)
	case uncleanElection:
		r.CleanElection = value == "false"
	}
}

// AtLeast returns what is as durable as both r and the replication of an existing topic. A single
// replica asks for nothing, since the broker's default can only be better.
func (r Replication) AtLeast(source Replication) Replication {
	if source.Factor == 1 {
		return r
	}
	return Replication{max(r.Factor, source.Factor), max(r.MinInSync, source.MinInSync), r.CleanElection || source.CleanElection}
}

// Config returns the properties for a new topic.
func (r Replication) Config() map[string]string {
	config := map[string]string{}
	if r.MinInSync > 0 {
		// A topic with fewer replicas than that would take no records.
		config[minInSyncReplicas] = strconv.Itoa(min(r.MinInSync, cmp.Or(r.Factor, r.MinInSync)))
	}
	if r.CleanElection {
		config[uncleanElection] = "false"
	}
	return config
}
