package cli_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/testkit/harness"
)

// brief tells null from empty.
func brief(records []*kgo.Record) (lines []string) {
	show := func(data []byte) string {
		if data == nil {
			return "null"
		}
		return fmt.Sprintf("%#q", data)
	}
	for _, r := range records {
		line := show(r.Key) + " " + show(r.Value)
		for _, h := range r.Headers {
			line += " " + h.Key + "=" + show(h.Value)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestSendTakesFlagsStandardInputAndJSONLines(t *testing.T) {
	s := newScene(t)
	s.CreateTopic("orders", 1)
	file := filepath.Join(t.TempDir(), "orders.jsonl")
	check(t, os.WriteFile(file, []byte("\ufeff"+`{"key":"a","headers":{"z":"1","event-type":"own"},"value":{"n": 12345678901234567890}}`+"\r\n\r\n"+
		`{"key":7,"value":"text"}`+"\r\n"+`{"key":null,"value_base64":"/w=="}`+"\r\n"+`{"value":null}`), 0o600))

	contains(t, s.ok("send", "orders", `{"id":1}`, "-k", "o1", "-t", "placed", "-H", "list=a,b=c"), "Sent 1 record to orders, at 0:0.")
	s.ok("send", "orders", "", "--key", "")
	s.ok("send", "orders", "--key", "o1", "--tombstone")
	s.typing("one\n\ntwo\n").ok("send", "orders")
	contains(t, s.ok("send", "orders", "--file", file, "-k", "usual", "-t", "usual", "--json"), `{"topic":"orders","sent":4,"partition":0,"offset":8}`)

	if diff := cmp.Diff([]string{
		"`o1` `{\"id\":1}` event-type=`placed` list=`a,b=c`", "`` ``", "`o1` null", "null `one`", "null `two`",
		"`a` `{\"n\": 12345678901234567890}` z=`1` event-type=`own`", "`7` `text` event-type=`usual`",
		`null "\xff" event-type=` + "`usual`", "`usual` null event-type=`usual`",
	}, brief(s.Read("orders"))); diff != "" {
		t.Error(diff)
	}
}

func TestSendPutsKeysWhereJavaDoes(t *testing.T) {
	s := newScene(t)
	s.CreateTopic("orders", 7)
	// The hashes are those in Apache Kafka's own test of murmur2.
	hashes := map[string]int32{"21": -973932308, "foobar": -790332482, "a-little-bit-long-string": -985981536, "abc": 479470107}
	var lines string
	for key := range hashes {
		lines += fmt.Sprintf("{\"key\":%q,\"value\":1}\n", key)
	}
	s.typing(lines).ok("send", "orders", "--file", "-")
	s.ok("send", "orders", "1", "--key", "placed", "--partition", "5")
	hashes["placed"] = 5

	records := s.Read("orders")
	equal(t, "records", len(records), len(hashes))
	for _, r := range records {
		equal(t, "the partition of "+string(r.Key), r.Partition, hashes[string(r.Key)]&0x7fffffff%7)
	}
}

func TestSendNamesABadLineAndSendsNothing(t *testing.T) {
	s := newScene(t)
	s.CreateTopic("orders", 1, "max.message.bytes=2000", "cleanup.policy=compact")
	for line, complaint := range map[string]string{
		`{"key":"a","value":1`:                                    "want one JSON object",
		`{"id":"o1"}`:                                             `unknown field "id"`,
		`{"key":"a"}`:                                             `"value" is missing`,
		`{"key":"a","value":1,"value":2}`:                         `field "value" appears twice`,
		`{"key":"a","value":1,"headers":"x"}`:                     `"headers"`,
		`{"key":"a","value_base64":"?"}`:                          `"value_base64" is not base64`,
		"{\"key\":\"a\",\"value\":\"caf\xe9\"}":                   "not UTF-8",
		`{"value":1}`:                                             "topic orders is compacted",
		`{"key":"a","value":"` + strings.Repeat("x", 2000) + `"}`: "a record of",
	} {
		s.typing(`{"key":"a","value":1}`+"\n\n"+line).refuses(1, "line 3: "+complaint, "send", "orders", "--file", "-")
	}
	endless := s.shell
	endless.stdin = letters{}
	endless.refuses(1, "line 1: longer than the limit of 8 MiB", "send", "orders")
	s.refuses(1, "does not exist", "send", "odrers", "1")
	s.refuses(1, "no partition 1", "send", "orders", "1", "-k", "a", "-p", "1")
	equal(t, "records", len(s.Read("orders")), 0)
}

type letters struct{}

func (letters) Read(p []byte) (int, error) { return copy(p, strings.Repeat(rand.Text(), 1000)), nil }

func TestTailFiltersAndShowsOnlyWhatIsCommitted(t *testing.T) {
	s := newScene(t)
	s.CreateTopic("orders", 2)
	s.ProduceTo("orders", 0, harness.Record("a", "first", "event-type", "placed"), harness.Record("b", "second", "event-type", "placed", "event-type", "paid"))
	s.Begin().ProduceTo("orders", 1, harness.Record("a", "aborted")).Abort()
	s.Begin().ProduceTo("orders", 1, harness.Record("a", "third", "shop", "eu")).Commit()

	for flags, want := range map[string]string{
		"--key a -p 0": "first", "--type placed": "first", "-H shop=eu": "third", "-p 1": "third", "-p 0 --from 1": "second",
		"-p 0 --from 1h": "first second", "-p 0 -n 1": "first", "--from 2999-01-01T00:00:00Z": "",
	} {
		var values []string
		for _, r := range decode[struct{ Value string }](t, s.ok(strings.Fields("tail orders --no-follow --json "+flags)...)) {
			values = append(values, r.Value)
		}
		equal(t, flags, strings.Join(values, " "), want)
	}

	following := s.start("tail", "orders")
	following.WaitOutput("Following")
	s.ProduceTo("orders", 0, harness.Record("c", "fourth", "shop", "us"))
	following.WaitOutput("0:2  c  [shop=us]  fourth")
	following.Signal(syscall.SIGINT)
	equal(t, "the exit code", following.Wait(), 0)
	equal(t, "lines", strings.Count(following.Output(), "\n"), 2)
}

// styled would colour a terminal and reverse the text after it.
const styled = "\x1b[31m\u009b1m\r\n\u202e\x7f"

func isPlain(t *testing.T, output string) {
	t.Helper()
	if strings.ContainsFunc(output, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) || r == unicode.ReplacementChar }) {
		t.Errorf("not plain text: %q", output)
	}
}

func TestTailPrintsPlainTextAndItsJSONCanBeSentAgain(t *testing.T) {
	s := newScene(t)
	s.CreateTopic("orders", 1)
	s.CreateTopic("copy", 1)
	s.Produce("orders", harness.Record(styled, "é"+styled, styled, styled), harness.Record("\x9b", "\xff\x00", "h", "\xfe", "h", ""),
		harness.Record("", ""), &kgo.Record{Headers: []kgo.RecordHeader{{Key: "null"}}})

	text, lines := s.ok("tail", "orders", "--no-follow"), s.ok("tail", "orders", "--no-follow", "--json")
	isPlain(t, text+lines)
	contains(t, text, `é\x1b[31m\u009b1m\r\n\u202e\x7f`)
	equal(t, "lines", strings.Count(text, "\n"), 4)

	s.typing(lines).ok("send", "copy", "--file", "-")
	if diff := cmp.Diff(brief(s.Read("orders")), brief(s.Read("copy"))); diff != "" {
		t.Error(diff)
	}
}
