package changelog

import (
	"encoding/json"
	"slices"
)

// InputsKey is that of the entry which each transaction writes along with a partition's changes. The
// group's commit can be moved by anyone, but this stays with the state.
var InputsKey = Key{Store: Internal + "inputs"}

// Sought is the metadata of a commit that `headwater seek` has set under state that it was told to keep.
const Sought = "hw-sought1"

// Inputs is that entry's value: how far the state reflects each topic, by its full name.
type Inputs map[string]Input

// Input is the commit that went with the state.
type Input struct {
	Commit
	// Epoch is as in a record.Commit. Cluster and Topic are the fingerprints of their ids, or 0.
	Epoch   int32  `json:"epoch,omitempty"`
	Cluster uint32 `json:"cluster,omitempty"`
	Topic   uint32 `json:"topic,omitempty"`
	// Checkpoint is the number of the database's, and Steps is nil without one.
	Checkpoint int64  `json:"checkpoint,omitempty"`
	Steps      *Steps `json:"steps,omitempty"`
}

// Steps says which of the partition's steps in the database the state has: all below a number, with exceptions.
type Steps struct {
	Below  int64   `json:"below"`
	Except []int64 `json:"except,omitempty"`
}

// Has reports whether the state has a step. Nil has none.
func (s *Steps) Has(number int64) bool {
	return s != nil && number < s.Below && !slices.Contains(s.Except, number)
}

// ParseInputs gives none for a missing entry.
func ParseInputs(data []byte) (inputs Inputs) {
	if data == nil || json.Unmarshal(data, &inputs) != nil {
		return nil
	}
	return inputs
}
