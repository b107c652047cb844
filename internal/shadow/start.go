package shadow

import (
	"encoding/json"
	"errors"
	"time"
)

// StartTopic, among a shadow's, has its [Start]. Its replicas also use a group of that name.
const StartTopic = "__start"

const startVersion = 1

// Start says where a shadow has begun on one cluster. Names are without any prefix.
type Start struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	// Outputs are production's, by topic and partition. Own are the topics that have nothing to compare.
	Outputs map[string]map[int32]Edge `json:"outputs"`
	Own     []string                  `json:"own"`
}

// Edge is where in one of production's outputs the shadow has begun. Records below From come of inputs that the shadow
// skips, and those from Until on of inputs that it reads. Between them are some of each.
type Edge struct {
	From  int64 `json:"from"`
	Until int64 `json:"until"`
}

// ParseStart takes the value of a record in the [StartTopic].
func ParseStart(data []byte) (s Start, _ error) {
	if json.Unmarshal(data, &s) != nil || s.Version != startVersion {
		return Start{}, errors.New("the shadow's start is not in format 1: another program or a newer release wrote it")
	}
	return s, nil
}
