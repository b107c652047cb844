package demo

import (
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/headwater/headwater/handlers/kongo/reference"
	"github.com/headwater/headwater/internal/devkit/inspect"
	"github.com/headwater/headwater/internal/ops/peer"
)

// view is the events topic and its group at one moment.
type view struct {
	topic      string
	spans      map[int32]inspect.Span
	commits    map[int32]kadm.Offset
	members    []inspect.Member
	violations []reference.Violation
}

func (v view) events() (n int64) {
	for _, span := range v.spans {
		n += span.End
	}
	return n
}

func (v view) lag() (n int64) {
	for partition, span := range v.spans {
		n += max(0, span.End-v.commits[partition].At)
	}
	return n
}

func (v view) sharedBy(replicas int) bool {
	return inspect.Balanced(v.members, replicas, v.topic, len(v.spans))
}

// handledAllOf reports whether every event of the earlier view is committed.
func (v view) handledAllOf(earlier view) bool {
	for partition, span := range earlier.spans {
		if v.commits[partition].At < span.End {
			return false
		}
	}
	return true
}

// owners returns the client id of each partition's owner, or "".
func (v view) owners() []string {
	owners := make([]string, len(v.spans))
	for _, member := range v.members {
		for _, partition := range member.Partitions[v.topic] {
			if int(partition) < len(owners) {
				owners[partition], _ = peer.Parse(member.ClientID)
			}
		}
	}
	return owners
}
