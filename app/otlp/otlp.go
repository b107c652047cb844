// Package otlp lets a service export its spans to an OpenTelemetry collector. It is a package of its
// own, because the exporter links gRPC and Protobuf's JSON, which other services can do without.
package otlp

import (
	"context"
	"fmt"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.uber.org/fx"

	"github.com/headwater/headwater/internal/ops/tracing"
)

// Module exports spans over OTLP/HTTP if OTEL_EXPORTER_OTLP_ENDPOINT names a collector, and otherwise does
// nothing. OpenTelemetry's other standard variables apply too. Pass it to app.Run.
var Module = fx.Supply(tracing.Exporter(export))

func export(service, version string) (tracing.Provider, error) {
	exporter, err := otlptracehttp.New(context.Background())
	if err != nil {
		return nil, fmt.Errorf("the OTEL_EXPORTER_OTLP_* settings: %w", err)
	}
	described, err := resource.New(context.Background(), resource.WithTelemetrySDK(), resource.WithAttributes(
		attribute.String("service.name", service), attribute.String("service.version", version),
	), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	return sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(described)), nil
}
