package harness

import "github.com/twmb/franz-go/pkg/kgo"

// Record builds a record from text. Headers alternate names and values. For a
// null key or value, set the field to nil afterwards.
func Record(key, value string, headers ...string) *kgo.Record {
	if len(headers)%2 != 0 {
		panic("harness.Record: a header has no value")
	}
	r := &kgo.Record{Key: []byte(key), Value: []byte(value)}
	for i := 0; i < len(headers); i += 2 {
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: headers[i], Value: []byte(headers[i+1])})
	}
	return r
}

// Header returns the value of the last header with that name, or "".
func Header(r *kgo.Record, name string) string {
	value := ""
	for _, h := range r.Headers {
		if h.Key == name {
			value = string(h.Value)
		}
	}
	return value
}
