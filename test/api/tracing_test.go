package api_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/app/otlp"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

const (
	traceID     = "0123456789abcdef0123456789abcdef"
	traceParent = "00-" + traceID + "-00000000000000aa-01"
)

func tracedRelay(t *testing.T, handle func(*relay, context.Context, string) error) (*harness.Kafka, fx.Option) {
	k := harness.NewKafka(t)
	k.CreateTopic("in", 1)
	k.Produce("in", harness.Record("k", "x", "traceparent", traceParent, "tracestate", "a=b"))
	return k, listener.For(newRelay, listener.Group("api_test"), listener.Topics("in"), listener.Emits[string]("out"), quickly, listener.OnEvery(handle))
}

func TestEachAttemptIsASpanOfTheRecordsTraceAndEmitsContinueIt(t *testing.T) {
	t.Parallel()
	failures := 1
	k, module := tracedRelay(t, func(r *relay, ctx context.Context, text string) error {
		if failures--; failures >= 0 {
			return errors.New("not yet")
		}
		return r.pass(ctx, text)
	})
	recorder := tracetest.NewSpanRecorder()
	start(t, k, module, fx.Provide(func() trace.TracerProvider { return sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)) }))

	emitted, spans := k.ReadAtLeast("out", 1)[0], recorder.Ended()
	if len(spans) != 2 || spans[0].Status().Code != codes.Error || spans[1].Status().Code != codes.Unset {
		t.Fatalf("want a failed span and a good one, got %v", spans)
	}
	if good := spans[1]; good.Parent().SpanID().String() != "00000000000000aa" || good.Name() != "process "+k.Name("in") || good.SpanKind() != trace.SpanKindConsumer {
		t.Errorf("span %q has parent %v", good.Name(), good.Parent().SpanID())
	}
	want := "00-" + traceID + "-" + spans[1].SpanContext().SpanID().String() + "-01"
	if got := harness.Header(emitted, "traceparent"); got != want || harness.Header(emitted, "tracestate") != "a=b" {
		t.Errorf("the emit's headers are %s, want traceparent %s", emitted.Headers, want)
	}
}

func TestTraceContextPassesThroughAServiceThatMakesNoSpans(t *testing.T) {
	t.Parallel()
	k, module := tracedRelay(t, (*relay).pass)
	start(t, k, module)
	if got := harness.Header(k.ReadAtLeast("out", 1)[0], "traceparent"); got != traceParent {
		t.Errorf("traceparent is %q", got)
	}
}

func TestSpansReachTheCollectorThatTheEnvironmentNames(t *testing.T) {
	var received notebook
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received.add(r.URL.Path + string(body))
	}))
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	t.Setenv("OTEL_SERVICE_NAME", "relay-under-test")
	k, module := tracedRelay(t, (*relay).pass)
	if err := app.RunContext(t.Context(), app.Env(k.Env()), module); err == nil || !strings.Contains(err.Error(), "add otlp.Module") {
		t.Fatalf("without the exporter: %v", err)
	}
	stop := start(t, k, module, otlp.Module)
	k.ReadAtLeast("out", 1)
	stop()

	requests := received.all()
	if len(requests) != 1 {
		t.Fatalf("%d exports, want 1", len(requests))
	}
	for _, want := range []string{"/v1/traces", "relay-under-test", "process " + k.Name("in")} {
		if !strings.Contains(requests[0].(string), want) {
			t.Errorf("the export lacks %q", want)
		}
	}
}
