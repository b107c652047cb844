package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/headwater/headwater/internal/format/registry"
	"github.com/headwater/headwater/internal/format/registry/registrytest"
	"github.com/headwater/headwater/internal/testkit/harness"
)

const (
	orderAvro = `{"type":"record","name":"shop.Order","fields":[{"name":"id","type":"string"},{"name":"note","type":["null","string"],"default":null},
		{"name":"total","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}}]}`
	orderJSON  = `{"id":"o1","note":null,"total":12.34}`
	orderBytes = "\x04o1\x00\x04\x04\xd2"

	itemProto  = `syntax = "proto3"; package shop; message Item { string sku = 1; }`
	orderProto = `syntax = "proto3"; package shop; import "shop/item.proto"; import "google/type/money.proto"; import "confluent/meta.proto";
		message Order { google.type.Money total = 1 [(confluent.field_meta) = {doc: "gross"}]; } message Refund { Item item = 1; }`
	refundJSON  = `{"item":{"sku":"a"}}`
	refundBytes = "\x0a\x03\x0a\x01a"
)

func framed(id int, data string) string { return string(registry.Frame(id)) + data }

type decodedRecord struct {
	Key   json.RawMessage `json:"key_json"`
	Value json.RawMessage `json:"value_json"`
	Type  string          `json:"value_type"`
	Error string          `json:"value_error"`
}

func writeFile(t *testing.T, path, text string) string {
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestTailAndDLTShowFramedValuesAsJSON(t *testing.T) {
	s, server := newScene(t), registrytest.Start(t)
	sh := s.with("SCHEMA_REGISTRY_URL", server.URL)
	key, order := server.Add(registrytest.Schema{Text: `"long"`}), server.Add(registrytest.Schema{Text: orderAvro})
	server.Add(registrytest.Schema{Subject: "item", Language: registry.Protobuf, Text: itemProto})
	refund := server.Add(registrytest.Schema{Language: registry.Protobuf, Text: orderProto, References: []registrytest.Reference{{Name: "shop/item.proto", Subject: "item", Version: 1}}})
	plain := server.Add(registrytest.Schema{Language: registry.JSONSchema, Text: `{}`})
	for _, topic := range []string{"orders", "orders-dlt", "copy"} {
		s.CreateTopic(topic, 1)
	}
	s.Produce("orders", harness.Record(framed(key, "\x0e"), framed(order, orderBytes)), harness.Record("k", framed(refund, "\x02\x02"+refundBytes)),
		harness.Record("k", framed(plain, `{"a": 1}`)), harness.Record("k", framed(order, "\x04o")), harness.Record("k", "text"))
	s.Produce("orders-dlt", harness.Record("k", framed(order, orderBytes)))

	printed := sh.exits(0, "tail", "orders", "--no-follow")
	contains(t, printed.stdout, "0:0 7 [] "+orderJSON, refundJSON, `{"a":1}`, `\x02\x04o`, "text")
	contains(t, printed.stderr, "The value at 0:3 is shown as it is: field id: the Avro data ends too early")
	contains(t, sh.ok("dlt", "show", "orders"), "Value "+orderJSON)
	contains(t, sh.ok("dlt", "show", "orders", "--json"), `"value_json":`+orderJSON)
	contains(t, sh.ok("tail", "orders", "--no-follow", "--raw"), `\x04o1`)

	lines := sh.ok("tail", "orders", "--no-follow", "--json")
	r := decode[decodedRecord](t, lines)
	equal(t, "the fields", strings.Join([]string{string(r[0].Key), r[0].Type, string(r[1].Value), r[1].Type, r[3].Error, string(r[4].Value)}, "|"),
		"7|shop.Order|"+refundJSON+"|shop.Refund|field id: the Avro data ends too early|")
	sh.typing(lines).ok("send", "copy", "--file", "-")
	equal(t, "the copy", strings.Join(brief(s.Read("copy")), "\n"), strings.Join(brief(s.Read("orders")), "\n"))

	server.Fail(registrytest.Down)
	printed = sh.exits(0, "tail", "orders", "--no-follow")
	contains(t, printed.stdout, `\x04o1`, "text")
	contains(t, printed.stderr, "the schema registry")
}

func TestSendWritesJSONInASubjectsLatestSchema(t *testing.T) {
	s, server := newScene(t), registrytest.Start(t)
	sh := s.with("SCHEMA_REGISTRY_URL", server.URL)
	s.CreateTopic("orders", 1)
	server.Add(registrytest.Schema{Subject: s.Name("orders") + "-value", Text: `"int"`})
	order := server.Add(registrytest.Schema{Subject: s.Name("orders") + "-value", Text: orderAvro})
	key := server.Add(registrytest.Schema{Subject: "key", Text: `"string"`})

	sh.typing(orderJSON+"\n"+`{"id":"o2","total":1.234}`).refuses(1, "line 2: field total: the decimal 1.234 does not fit a scale of 2", "send", "orders", "--registered")
	sh.refuses(1, "the registry has no subject none", "send", "orders", "1", "--subject", "none")
	s.refuses(1, "SCHEMA_REGISTRY_URL: required", "send", "orders", "1", "--registered")
	sh.ok("send", "orders", `{"id":"o1","total":12.34}`, "--registered", "--key", "17", "--key-subject", "key")
	edited := strings.Replace(sh.ok("tail", "orders", "--no-follow", "--json"), "12.34", "0.01", 1)
	sh.typing(edited).ok("send", "orders", "--registered", "--file", "-")

	records := s.Read("orders")
	equal(t, "records", len(records), 2)
	equal(t, "the value", string(records[0].Value), framed(order, orderBytes))
	equal(t, "the edited value", string(records[1].Value), framed(order, "\x04o1\x00\x02\x01"))
	equal(t, "the keys", string(records[0].Key)+string(records[1].Key), strings.Repeat(framed(key, "\x0417"), 2))
}

func TestSchemaFilesServeWithAndWithoutARegistry(t *testing.T) {
	s, server, dir := newScene(t), registrytest.Start(t), t.TempDir()
	sh := s.with("SCHEMA_REGISTRY_URL", server.URL)
	avsc, proto := writeFile(t, dir+"/order.avsc", "\ufeff"+orderAvro), writeFile(t, dir+"/shop/order.proto", orderProto)
	writeFile(t, dir+"/shop/item.proto", itemProto)
	for _, topic := range []string{"avro", "bare", "framed"} {
		s.CreateTopic(topic, 1)
	}

	s.ok("send", "avro", orderJSON, "--schema", avsc)
	equal(t, "Avro", string(s.Read("avro")[0].Value), orderBytes)
	contains(t, s.ok("tail", "avro", "--no-follow", "--schema", avsc), orderJSON)

	s.refuses(1, "the schema defines no message", "send", "bare", refundJSON, "--schema", writeFile(t, dir+"/empty.proto", ""))
	s.refuses(1, "--proto-message which of the schema's messages it is: shop.Order, shop.Refund", "send", "bare", refundJSON, "--schema", proto)
	s.ok("send", "bare", refundJSON, "--schema", proto, "--proto-message", "Refund")
	equal(t, "Protobuf", string(s.Read("bare")[0].Value), refundBytes)
	contains(t, s.ok("tail", "bare", "--no-follow", "--schema", proto, "--proto-message", "shop.Refund"), refundJSON)

	sh.ok("send", "framed", refundJSON, "--schema", proto, "--proto-message", "Refund", "--registered")
	equal(t, "framed Protobuf", string(s.Read("framed")[0].Value), framed(2, "\x02\x02"+refundBytes))
	contains(t, sh.ok("tail", "framed", "--no-follow"), refundJSON)
}
