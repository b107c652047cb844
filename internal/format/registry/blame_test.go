package registry_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/codec/avro"
	"github.com/headwater/headwater/codec/jsonschema"
	"github.com/headwater/headwater/codec/protobuf"
	"github.com/headwater/headwater/internal/environ"
	"github.com/headwater/headwater/internal/format/registry"
	"github.com/headwater/headwater/internal/format/registry/registrytest"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/testkit/harness"
)

var orders = codec.Place{Topic: "orders"}

func against(t *testing.T, format codec.Format, url string, switchedOn ...string) codec.Format {
	t.Helper()
	vars := environ.Vars{"SCHEMA_REGISTRY_URL": url}
	for _, name := range switchedOn {
		vars["SCHEMA_REGISTRY_"+name] = "true"
	}
	format, err := (&topology.Environment{Vars: vars}).Open(format, nil)
	if err != nil {
		t.Fatal(err)
	}
	return format
}

func decodeOrder(format codec.Format, id int) error {
	return format.Decode(orders, append(registry.Frame(id), 2), new(order))
}

func TestAFailingIDHoldsUpNoOther(t *testing.T) {
	memory := registry.NewMemory()
	healthy := memory.Add(sr.SubjectSchema{Schema: sr.Schema{Schema: orderSchema}}).ID
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/9") {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		memory.ServeHTTP(w, r)
	}))
	defer server.Close()
	format := against(t, avro.Registered(orderSchema), server.URL)
	if failing, err := decodeOrder(format, 9), decodeOrder(format, healthy); !registry.Unavailable(failing) || err != nil {
		t.Errorf("the failing id gave %v, and the healthy one %v", failing, err)
	}
}

func TestAnUnknownIDIsBlamedOnlyAfterANodeCouldHaveCaughtUp(t *testing.T) {
	t.Parallel()
	server := registrytest.Start(t)
	format := against(t, avro.Registered(orderSchema), server.URL)
	if err := decodeOrder(format, server.Add(registrytest.Schema{Text: orderSchema})); err != nil {
		t.Fatal(err)
	}
	const lagging, madeUp = 2, 99
	if err := decodeOrder(format, lagging); !registry.Unavailable(err) {
		t.Fatalf("the first answer gave %v", err)
	}
	server.Add(registrytest.Schema{Subject: "other", Text: orderSchema})
	harness.Eventually(t, "the lagging id to be read", func() bool { return decodeOrder(format, lagging) == nil })
	harness.Eventually(t, "the made-up id to be refused", func() bool { err := decodeOrder(format, madeUp); return err != nil && !registry.Unavailable(err) })
	if n := len(server.Requests()); n > 30 {
		t.Errorf("it took %d requests", n)
	}
}

func TestMadeUpIDsCostFewRequests(t *testing.T) {
	server := registrytest.Start(t)
	format := against(t, avro.Registered(orderSchema), server.URL)
	for id := range 2000 {
		_ = decodeOrder(format, id)
	}
	if n := len(server.Requests()); n > 1000 {
		t.Errorf("2,000 records took %d requests", n)
	}
}

func TestTheWrongRegistryHoldsRecordsBack(t *testing.T) {
	server := registrytest.Start(t)
	foreign := server.Add(registrytest.Schema{Subject: "invoices-value", Text: `"string"`})
	own := server.Add(registrytest.Schema{Subject: "orders-value", Text: `"string"`})
	format := against(t, avro.Registered(orderSchema), server.URL)
	for _, id := range []int{foreign, 99} {
		if err := decodeOrder(format, id); !registry.Unavailable(err) || !strings.Contains(err.Error(), "SCHEMA_REGISTRY_URL") {
			t.Errorf("id %d gave %v", id, err)
		}
	}
	if err := decodeOrder(format, own); err == nil || registry.Unavailable(err) {
		t.Errorf("an unfit schema of the topic's own gave %v", err)
	}
}

func TestSchemasAreNormalizedOnRequest(t *testing.T) {
	var query atomic.Value
	memory := registry.NewMemory()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query.Store(r.URL.RawQuery)
		memory.ServeHTTP(w, r)
	}))
	defer server.Close()
	if _, err := against(t, avro.Registered(orderSchema), server.URL, "NORMALIZE").Encode(orders, order{1}); err != nil || query.Load() != "normalize=true" {
		t.Errorf("it asked with %q: %v", query.Load(), err)
	}
}

func TestRecordsAreWrittenInTheLatestVersionOnRequest(t *testing.T) {
	for _, c := range []struct {
		format codec.Format
		value  any
		latest registrytest.Schema
		// want is "" for a refusal.
		want string
	}{
		{avro.Registered(orderSchema), order{1}, registrytest.Schema{
			Text: `{"type":"record","name":"shop.Order","fields":[{"name":"tax","type":"int","default":3},{"name":"total","type":"long"}]}`}, "\x06\x02"},
		{avro.Registered(orderSchema), order{1}, registrytest.Schema{Text: `{"type":"record","name":"shop.Order","fields":[]}`}, ""},
		{jsonschema.Registered(`{}`), 7, registrytest.Schema{Language: registry.JSONSchema, Text: `{"title":"N"}`}, "7"},
		{protobuf.Registered(), &durationpb.Duration{Seconds: 5}, registrytest.Schema{Language: registry.Protobuf,
			Text: `syntax = "proto3"; package google.protobuf; message First {} message Duration { int64 seconds = 1; }`}, "\x02\x02\x08\x05"},
	} {
		server := registrytest.Start(t)
		c.latest.Subject = "orders-value"
		id := server.Add(c.latest)
		got, err := against(t, c.format, server.URL, "USE_LATEST_VERSION").Encode(orders, c.value)
		if c.want == "" && !registry.Unavailable(err) || c.want != "" && string(got) != string(registry.Frame(id))+c.want || len(server.Schemas()) > 1 {
			t.Errorf("for %s it wrote %q, %v", c.latest.Text, got, err)
		}
	}
}
