package reference

import (
	"encoding/json"
	"fmt"
)

// Violation is a record of the violations topic.
type Violation struct {
	// Type is the event-type header, and Key the record's key.
	Type string `json:"-"`
	Key  string `json:"-"`

	Event    string      `json:"event"`
	Location string      `json:"location"`
	Time     string      `json:"time"`
	Rule     string      `json:"rule"`
	Goods    []string    `json:"goods"`
	Subject  string      `json:"subject"`
	LoadKg   json.Number `json:"load_kg"`
}

// ParseViolation decodes a record: its event-type header, key and value.
func ParseViolation(eventType string, key, value []byte) (Violation, error) {
	v := Violation{Type: eventType, Key: string(key)}
	if err := json.Unmarshal(value, &v); err != nil {
		return v, fmt.Errorf("decode a violation of %q: %w", key, err)
	}
	return v, nil
}

// String shows every field, so violations are equal if their strings are.
func (v Violation) String() string {
	return fmt.Sprintf("%s %s key=%q event=%q location=%q time=%s subject=%q load_kg=%s goods=%q",
		v.Type, v.Rule, v.Key, v.Event, v.Location, v.Time, v.Subject, v.LoadKg, v.Goods)
}
