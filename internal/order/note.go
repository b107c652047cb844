package order

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/record"
)

// Store is the state that has each partition's [Note], under the empty key.
const Store = "@order"

// Note says which of a partition's records are finished, where they do not finish in the order of their offsets. Those
// that have been read are, if they lie before the cursor, except for those that it lists.
type Note struct {
	Version int      `json:"version"`
	Cursor  Position `json:"cursor"`
	// Arrival is set if that goes by timestamps, and has no bearing on deadlines in stream time.
	Arrival bool `json:"arrival,omitempty"`
	// Inputs are by the topic's full name.
	Inputs map[string]InputNote `json:"inputs"`
	// Parked has, by a key's hash, the position from which all of its records are unfinished.
	Parked map[uint64]Position `json:"parked,omitempty"`
	Marks  Marks               `json:"marks,omitempty"`
}

// InputNote is one topic's part of a note.
type InputNote struct {
	// From is the commit, and To the offset after the last record that was read. Between them, Count are unfinished.
	From      int64       `json:"from"`
	To        int64       `json:"to"`
	Count     int         `json:"count,omitempty"`
	Watermark record.Time `json:"watermark,omitzero"`
	// Running has the unfinished offsets before the cursor, and Late says of those that are late by how much.
	Running []int64                 `json:"running,omitempty"`
	Late    map[int64]time.Duration `json:"late,omitempty"`
	// Before is the commit with which time order began, for as long as that has finished records after From.
	Before *Commit `json:"before,omitempty"`
}

// Commit is that of a listener that went by offsets.
type Commit struct {
	Offset   int64  `json:"offset"`
	Metadata string `json:"metadata"`
}

// Finished reports whether a record was, given the hash of its key.
func (n *Note) Finished(e *Entry, key uint64) bool {
	in := n.Inputs[e.Record.Topic]
	from, parked := n.Parked[key]
	return e.Own < in.From || e.Own < in.To && e.Before(&n.Cursor) && !slices.Contains(in.Running, e.Own) && (!parked || e.Before(&from))
}

// Encode returns the note as the changelog has it.
func (n Note) Encode() []byte {
	n.Version = version1
	// Numbers, strings and times in range always encode.
	data, _ := json.Marshal(n)
	return data
}

// ParseNote gives an empty note for a missing entry.
func ParseNote(data []byte) (n Note, _ error) {
	if data != nil && (json.Unmarshal(data, &n) != nil || n.Version != version1) {
		return Note{}, fmt.Errorf("the entry %s is not in format 1: %w", Store, errFormat)
	}
	return n, nil
}
