package features_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/cloudevents/sdk-go/v2/binding"
	ceevent "github.com/cloudevents/sdk-go/v2/event"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	"go.uber.org/fx"

	"github.com/headwater/headwater/codec/avro"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

// The SDK's bindings for Kafka each bring a client. Its binding for HTTP runs the same
// code, and differs in the prefix of the headers.

func recordOf(t *testing.T, e ceevent.Event, mode binding.Encoding) listener.Record {
	t.Helper()
	ctx, request := binding.WithForceBinary(t.Context()), &http.Request{Header: http.Header{}, Body: http.NoBody}
	if mode == binding.EncodingStructured {
		ctx = binding.WithForceStructured(t.Context())
	}
	succeed(t, cehttp.WriteRequest(ctx, binding.ToMessage(&e), request))
	r := listener.Record{Topic: "in", Key: []byte("k")}
	for name := range request.Header {
		r.Headers = append(r.Headers, header(strings.Replace(strings.ToLower(name), "ce-", "ce_", 1), request.Header.Get(name)))
	}
	if value, _ := io.ReadAll(request.Body); len(value) > 0 {
		r.Value = value
	}
	return r
}

func eventOf(t *testing.T, r listener.Record, mode binding.Encoding) *ceevent.Event {
	t.Helper()
	headers := http.Header{}
	for _, h := range r.Headers {
		headers.Add(strings.Replace(h.Name, "ce_", "ce-", 1), string(h.Value))
	}
	message := cehttp.NewMessage(headers, io.NopCloser(bytes.NewReader(r.Value)))
	equal(t, mode, message.ReadEncoding())
	e, err := binding.ToEvent(t.Context(), message)
	succeed(t, err)
	succeed(t, e.Validate())
	return e
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var (
	modes      = []binding.Encoding{binding.EncodingBinary, binding.EncodingStructured}
	attributes = listener.CloudEvent{
		ID: "1", Source: "/shop", Type: "größe.set", Subject: `a "b"`, DataSchema: "urn:sizes", Time: time.Date(2026, 3, 1, 12, 30, 45, 123456789, time.UTC),
	}
)

type wholeEvent struct {
	listener.CloudEvent
	Priority int    `kafka:"header=ce_priority"`
	Urgent   bool   `kafka:"header=ce_urgent"`
	Data     []byte `kafka:"payload"`
}

func TestEventsOfTheSDKAreReadAlikeInBothModes(t *testing.T) {
	var got []wholeEvent
	a := listenertest.New(t, new(service).on(listener.CloudEvents(),
		listener.On(attributes.Type, func(_ *service, _ context.Context, e wholeEvent) error { got = append(got, e); return nil })))
	for _, data := range []struct {
		contentType string
		value       any
		bytes       []byte
	}{
		{"application/json", sized{7}, []byte(`{"N":7}`)}, {"application/json", "text", []byte(`"text"`)}, {"text/plain", "line\n\"é\"", []byte("line\n\"é\"")},
		{"application/octet-stream", []byte{0, 0xff}, []byte{0, 0xff}}, {"application/json", []byte(`[1]`), []byte(`[1]`)}, {},
	} {
		e := ceevent.New()
		e.SetID(attributes.ID)
		e.SetSource(attributes.Source)
		e.SetType(attributes.Type)
		e.SetSubject(attributes.Subject)
		e.SetDataSchema(attributes.DataSchema)
		e.SetTime(attributes.Time)
		e.SetExtension("priority", 7)
		e.SetExtension("urgent", true)
		if data.value != nil {
			succeed(t, e.SetData(data.contentType, data.value))
		}
		want := wholeEvent{attributes, 7, true, data.bytes}
		want.ContentType = data.contentType
		for _, mode := range modes {
			got = nil
			a.SendRecord(recordOf(t, e, mode))
			equal(t, []wholeEvent{want}, got)
		}
	}
}

// announced writes a value in each mode, and requires that the SDK reads that content.
func announced[T any](t *testing.T, value T, contentType, data string, options ...listener.OutputOption) {
	t.Helper()
	for _, mode := range modes {
		options := append(options, listener.CloudEvent{Source: "/shop", Type: "usual"})
		if mode == binding.EncodingStructured {
			options = append(options, listener.Structured())
		}
		var producer listener.Producer[T]
		a := listenertest.New(t, listener.Produces[T]("out", options...), fx.Populate(&producer))
		succeed(t, producer.Send(t.Context(), "k", value, append(attributes.Headers(), header("ce_priority", "7"))...))
		succeed(t, producer.Send(t.Context(), "k", value, listener.Type("other")))
		succeed(t, producer.Send(t.Context(), "k", value))

		records := a.Records("out")
		e, second, third := eventOf(t, records[0], mode), eventOf(t, records[1], mode), eventOf(t, records[2], mode)
		equal(t, attributes, listener.CloudEvent{ID: e.ID(), Source: e.Source(), Type: e.Type(), Subject: e.Subject(), DataSchema: e.DataSchema(), Time: e.Time()})
		equal(t, []any{contentType, data, "7"}, []any{e.DataContentType(), string(e.Data()), e.Extensions()["priority"]})
		equal(t, []any{"other", "usual", true, false}, []any{second.Type(), third.Type(), second.ID() != third.ID(), third.Time().IsZero()})
		equal(t, value, listenertest.Emitted[T](a, "out")[0].Value)
	}
}

func TestSDKReadsTheEventsOfOutputsInBothModes(t *testing.T) {
	announced(t, sized{7}, "application/json", `{"N":7}`)
	announced(t, "line\n\"é\"", "text/plain", "line\n\"é\"")
	announced(t, []byte{0, 0xff}, "application/octet-stream", "\x00\xff")
	announced(t, sized{7}, "application/avro", "\x0e", listener.Format(avro.Format(sizedSchema("A"))), listener.CloudEvent{ContentType: "application/avro"})
}

func TestEventThatBreaksTheSpecificationIsNotWritten(t *testing.T) {
	var producer listener.Producer[int]
	listenertest.New(t, listener.Produces[int]("out", listener.CloudEvent{Source: "/shop"}), fx.Populate(&producer))
	for want, headers := range map[string][]listener.Header{"needs a type and a source": nil, "no CloudEvents attribute": {listener.Type("a"), header("ce_my-name", "")}} {
		if err := producer.Send(t.Context(), "k", 1, headers...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q in: %v", want, err)
		}
	}
}

func TestBrokenEventsAreDeadLetteredAndOthersKeepTheirBytes(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		a := start(s.on(listener.CloudEvents(), listener.IgnoreOthers(), listener.RetryTopics(time.Second), listener.On("a", as[sized]("a")),
			listener.On("raw", func(s *service, ctx context.Context, r listener.Record) error { return s.note(ctx, string(r.Value)) })))
		const head, raw = `{"specversion":"1.0","type":"a",`, `{"specversion":"1.0","type":"raw","data":1}`
		structured := header("Content-Type", "Application/CloudEvents+JSON; charset=utf-8")
		a.Send("in", "k", "\ufeff"+head+`"data":{"n":1}}`, structured, header("ce_type", "stale"))
		a.Send("in", "k", head+`"data":{"n":2}}`)
		a.Send("in", "k", raw)
		a.Send("in", "k", `{"type":"a"}`)
		s.want("a {1}", "a {2}", raw)

		a.Send("in", "k", head)
		a.Send("in", "k", `{"type":"a"}`, structured)
		a.Send("in", "k", head+`"data":{}}`, header("content-type", "application/cloudevents-batch+json"))
		a.Send("in", "k", head+`"data_base64":"?"}`)
		a.Send("in", "k", head+`"data":{},"data_base64":"e30="}`)
		const finding = "Unroutable: finding the CloudEvents type: the "
		startWith(t, failures(a), finding+"value is not a JSON object", finding+"CloudEvent has no specversion", finding+"CloudEvents format",
			"Undecodable: the CloudEvent's data_base64", "Undecodable: the CloudEvent has both")

		s.fail(always)
		a.Send("in", "k", head+`"data":{"n":3}}`, structured)
		s.fail(nil)
		a.Advance(time.Minute)
		s.want("a {3}", "a {3}")
	})
}
