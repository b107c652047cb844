// Package tracing carries W3C trace context through records, and wraps each
// attempt at a record in an OpenTelemetry span.
//
// It may import record and failure.
package tracing

import (
	"context"
	"slices"
	"strconv"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
)

const parentHeader = "traceparent"

var w3c = propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, propagation.Baggage{})

// Tracer starts the spans of one listener.
type Tracer struct {
	tracer trace.Tracer
	group  string
}

// New returns a tracer. With a nil provider it makes no spans, but still passes
// a record's context on, so that a trace does not break at this service.
func New(provider trace.TracerProvider, group string) Tracer {
	if provider == nil {
		return Tracer{}
	}
	return Tracer{provider.Tracer("github.com/headwater/headwater"), group}
}

// Span is an attempt's span, if it has one.
type Span struct{ span trace.Span }

// Start continues the record's trace.
func (t Tracer) Start(ctx context.Context, handler string, r *record.Record) (context.Context, Span) {
	if r.Header(parentHeader) != nil {
		ctx = w3c.Extract(ctx, &carrier{r.Headers})
	}
	if t.tracer == nil {
		return ctx, Span{}
	}
	ctx, span := t.tracer.Start(ctx, "process "+r.Topic, trace.WithSpanKind(trace.SpanKindConsumer), trace.WithAttributes(
		attribute.String("messaging.system", "kafka"),
		attribute.String("messaging.operation.name", "process"),
		attribute.String("messaging.operation.type", "process"),
		attribute.String("messaging.destination.name", r.Topic),
		attribute.String("messaging.destination.partition.id", strconv.Itoa(int(r.Partition))),
		attribute.Int64("messaging.kafka.offset", r.Offset),
		attribute.String("messaging.consumer.group.name", t.group),
		attribute.String("code.function.name", handler),
	))
	return ctx, Span{span}
}

// End ends the span; failed is nil on success.
func (s Span) End(failed *failure.Error) {
	if s.span == nil {
		return
	}
	if failed != nil {
		s.span.SetAttributes(attribute.String("error.type", string(failed.Kind)))
		s.span.SetStatus(codes.Error, failed.Error())
	}
	s.span.End()
}

// Inject returns the headers with the trace context of ctx, if it has one.
func Inject(ctx context.Context, headers []record.Header) []record.Header {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return headers
	}
	c := &carrier{slices.Clone(headers)}
	w3c.Inject(ctx, c)
	return c.headers
}

type carrier struct{ headers []record.Header }

func (c *carrier) Get(name string) string {
	return string((&record.Record{Headers: c.headers}).Header(name))
}

func (c *carrier) Set(name, value string) {
	others := slices.DeleteFunc(c.headers, func(h record.Header) bool { return h.Name == name })
	c.headers = append(others, record.Header{Name: name, Value: []byte(value)})
}

func (c *carrier) Keys() []string {
	names := make([]string, len(c.headers))
	for i, h := range c.headers {
		names[i] = h.Name
	}
	return names
}
