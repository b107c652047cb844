package shadow

import (
	"encoding/json"
	"time"

	"github.com/headwater/headwater/internal/record"
)

// The variables that have a service explain a key. The key is in base64.
const (
	ExplainGroupVariable = "HEADWATER_EXPLAIN_GROUP"
	ExplainKeyVariable   = "HEADWATER_EXPLAIN_KEY"
	// Explaining is the shadow that it then runs as.
	Explaining = "explain"
)

// Step is one line of an explanation, which the command line reads. So fields are only ever added.
type Step struct {
	// Kind is "record", "due" for a window or timer, or "note", which has nothing but Note.
	Kind string `json:"kind"`
	Note string `json:"note,omitempty"`

	Time time.Time `json:"time,omitzero"`
	// Input has no offset unless it is a record's.
	Input    *Message  `json:"input,omitempty"`
	Failures []string  `json:"failures,omitempty"`
	Changes  []Change  `json:"changes,omitempty"`
	Emits    []Message `json:"emits,omitempty"`
}

// Message is a record that is read or emitted.
type Message struct {
	Topic     string          `json:"topic"`
	Partition *int32          `json:"partition,omitempty"`
	Offset    *int64          `json:"offset,omitempty"`
	Key       []byte          `json:"key"`
	Headers   []record.Header `json:"headers"`
	Value     []byte          `json:"value"`
}

// Change is that of one entry. Before and After are JSON, or missing along with the entry.
type Change struct {
	State  string          `json:"state"`
	Field  string          `json:"field,omitempty"`
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
}
