package inbox

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/headwater/headwater/internal/record"
)

// version1 is the first byte of stored effects, before a JSON array of stored.
const version1 = '1'

// stored has no omitempty on bytes, which would turn empty ones into null.
type stored struct {
	Topic     string   `json:"topic"`
	Partition int32    `json:"partition"`
	Key       []byte   `json:"key"`
	Value     []byte   `json:"value"`
	Headers   []header `json:"headers,omitempty"`
	Millis    int64    `json:"timestamp,omitempty"`
}

type header struct {
	Name  string `json:"name"`
	Value []byte `json:"value"`
}

// Encode returns the records as a row holds them, which for none is nil.
func Encode(outs []*record.Out) []byte {
	if len(outs) == 0 {
		return nil
	}
	all := make([]stored, len(outs))
	for i, out := range outs {
		all[i] = stored{out.Topic.Name, out.Partition, out.Key, out.Value, make([]header, len(out.Headers)), out.Millis}
		for j, h := range out.Headers {
			all[i].Headers[j] = header(h)
		}
	}
	// Strings, numbers and bytes always encode.
	data, _ := json.Marshal(all)
	return append([]byte{version1}, data...)
}

// Decode undoes [Encode]. The function finds a topic by its full name, or else gives nil.
func Decode(data []byte, topic func(string) *record.Topic) (outs []*record.Out, _ error) {
	var all []stored
	if len(data) == 0 {
		return nil, nil
	} else if data[0] != version1 {
		return nil, errors.New("the stored records are in the format of a later release")
	} else if err := json.Unmarshal(data[1:], &all); err != nil {
		return nil, fmt.Errorf("the stored records are damaged: %w", err)
	}
	for _, s := range all {
		out := &record.Out{Topic: topic(s.Topic), Partition: s.Partition, Key: s.Key, Value: s.Value, Millis: s.Millis}
		if out.Topic == nil {
			return nil, fmt.Errorf("a stored record is for topic %s, which is no longer declared; declare it until the record is sent", s.Topic)
		}
		for _, h := range s.Headers {
			out.Headers = append(out.Headers, record.Header(h))
		}
		if err := out.Check(); err != nil {
			return nil, err
		}
		outs = append(outs, out)
	}
	return outs, nil
}
