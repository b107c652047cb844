package record

import "encoding/json"

// springTypes lists the headers that Spring's mapper wrote, with their classes.
const springTypes = "spring_json_header_types"

// HeaderText is [Record.Header] without the quotes of Spring's header mapper. That writes
// a UUID, an Instant and the like as a JSON string, by its settings also a String, and
// reads any listed header in quotes as one.
func (r *Record) HeaderText(name string) []byte {
	value := r.Header(name)
	if len(value) == 0 || value[0] != '"' {
		return value
	}
	var classes map[string]string
	var unquoted string
	if json.Unmarshal(r.Header(springTypes), &classes) != nil || classes[name] == "" || json.Unmarshal(value, &unquoted) != nil {
		return value
	}
	return append([]byte{}, unquoted...)
}
