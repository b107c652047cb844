package source

import (
	"strings"
	"testing"

	"github.com/headwater/headwater/internal/record"
)

func TestTopicsThatEncodeKeysDifferentlyAreNotJoined(t *testing.T) {
	const long = "\x00\x00\x00\x00\x00\x00\x00\x1f"
	for _, c := range []struct{ a, b, complaint string }{
		{"31", long, "numbers of 8 bytes"},
		{"c31", `"c31"`, "JSON strings"},
		{`{"a":1,"b":2}`, `{"b":2,"a":1}`, `["b" "a"]`},
		{`{"id":1}`, `{"id": 1}`, "spaces"},
		{`{"schema":{"name":"a"},"payload":1}`, `{"schema":{"name":"b"},"payload":1}`, "wrapper"},
		{"\x00\x00\x00\x00\x01\x3e", "\x00\x00\x00\x00\x02\x3e", "schema id 2"},
		{"31", "c32", ""},
		{`{"id":1}`, `{"id":2}`, ""},
		{long, "\xff\xff\xff\xff\xff\xff\xff\xff", ""},
	} {
		check := NewPartners([]string{"a", "b"}, 1)
		check.learn(check.topics[0], []byte(c.a), 0)
		check.learn(check.topics[1], []byte(c.b), 0)
		err := check.Check(&record.Record{TopicPartition: record.TopicPartition{Topic: "a"}, Key: []byte(c.a)})
		if (err == nil) != (c.complaint == "") || err != nil && !strings.Contains(err.Error(), c.complaint) {
			t.Errorf("%q and %q: %v", c.a, c.b, err)
		}
	}
}
