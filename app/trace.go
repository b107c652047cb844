package app

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/fx"
	"go.uber.org/zap"
)

// exportTraces returns a provider if OpenTelemetry's standard variables name a
// collector, and otherwise nil. The SDK reads the rest of them itself.
func (s *service) exportTraces(lifecycle fx.Lifecycle) (trace.TracerProvider, error) {
	if os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT")+os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "" ||
		strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || os.Getenv("OTEL_TRACES_EXPORTER") == "none" {
		return nil, nil
	}
	exporter, err := otlptracehttp.New(context.Background())
	if err != nil {
		return nil, fmt.Errorf("the OTEL_EXPORTER_OTLP_* settings: %w", err)
	}
	described, err := resource.New(context.Background(), resource.WithTelemetrySDK(), resource.WithAttributes(
		attribute.String("service.name", filepath.Base(os.Args[0])), attribute.String("service.version", buildVersion()),
	), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(described))
	lifecycle.Append(fx.StopHook(func(ctx context.Context) {
		// A collector that is down must not spoil the shutdown.
		ctx, cancel := context.WithTimeout(ctx, s.settings.ShutdownTimeout/20)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			s.log.Warn("exporting the last spans", zap.Error(err))
		}
	}))
	return provider, nil
}
