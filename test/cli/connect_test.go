package cli_test

import (
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/testkit/harness"
)

func TestTailShowsAChangeAsItsOperationAndRows(t *testing.T) {
	s := newScene(t)
	s.CreateTopic("parts", 1)
	const row = `"fields":[{"field":"price","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}},{"field":"since","name":"io.debezium.time.Date"}]`
	key := func(id string) string { return `{"schema":{"type":"struct"},"payload":{"id":` + id + `}}` }
	s.Produce("parts",
		harness.Record(key("7"), `{"schema":{"fields":[{"field":"after",`+row+`}]},"payload":{"before":null,"after":{"price":"BOI=","since":20513},"source":{},"op":"c"}}`),
		harness.Record(key("8"), `{"before":{"id":8},"after":null,"source":{},"op":"d"}`))

	contains(t, s.ok("tail", "parts", "--no-follow"), `{"id":7}  []  create {"price":12.50,"since":"2026-03-01"}`, `delete {"id":8}`)
	for _, typed := range []string{"8", `{ "id": 8 }`} {
		out := s.ok("tail", "parts", "--no-follow", "--key", typed)
		equal(t, "the records of "+typed, strings.Count(out, "create")+2*strings.Count(out, "delete"), 2)
	}
	contains(t, s.ok("tail", "parts", "--no-follow", "--raw"), `"BOI="`)
}

func TestSendKeepsTheTimestampsThatTailWrote(t *testing.T) {
	s := newScene(t)
	s.CreateTopic("from", 1)
	s.CreateTopic("to", 1)
	r := harness.Record("k", "v")
	r.Timestamp = time.Now().Add(-time.Hour)
	s.Produce("from", r)
	lines := s.ok("tail", "from", "--no-follow", "--json")
	s.typing(lines).ok("send", "to", "--file", "-")
	s.typing(lines).ok("send", "to", "--file", "-", "--now")
	copies := s.Read("to")
	equal(t, "the timestamp", copies[0].Timestamp.UnixMilli(), r.Timestamp.UnixMilli())
	equal(t, "with --now it is recent", time.Since(copies[1].Timestamp) < 30*time.Minute, true)
	s.typing(`{"value":1,"timestamp":1767225600}`).refuses(1, "line 1: the timestamp is in the year 1970, so it probably counts seconds", "send", "to", "--file", "-")
}
