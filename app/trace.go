package app

import (
	"context"
	"errors"
	"os"
	"strings"

	"go.opentelemetry.io/otel/trace"
	"go.uber.org/fx"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/ops/tracing"
)

// traceExport is what package otlp adds.
type traceExport struct {
	fx.In

	Exporter tracing.Exporter `optional:"true"`
}

// namesCollector reports whether OpenTelemetry's standard variables ask for spans.
func namesCollector() bool {
	return os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT")+os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") != "" &&
		!strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") && os.Getenv("OTEL_TRACES_EXPORTER") != "none"
}

var errNoExporter = errors.New(`OTEL_EXPORTER_OTLP_ENDPOINT names a collector, but the service links no exporter; ` +
	`import "github.com/headwater/headwater/app/otlp" and add otlp.Module to app.Run, or set OTEL_TRACES_EXPORTER=none`)

// exportTraces returns nil unless there are a collector and an exporter.
func (s *service) exportTraces(lifecycle fx.Lifecycle, export tracing.Exporter) (trace.TracerProvider, error) {
	if export == nil || !namesCollector() {
		return nil, nil
	}
	provider, err := export(programName(), buildVersion())
	if err != nil {
		return nil, err
	}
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
