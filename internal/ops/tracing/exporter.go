package tracing

import (
	"context"

	"go.opentelemetry.io/otel/trace"
)

// Exporter starts sending a service's spans to the collector that OpenTelemetry's variables name.
type Exporter func(service, version string) (Provider, error)

// Provider sends its last spans when it is shut down.
type Provider interface {
	trace.TracerProvider
	Shutdown(context.Context) error
}
