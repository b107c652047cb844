// Package app runs a service: it reads the settings, builds the modules with fx,
// starts their listeners last, and stops them first.
//
//	func main() { app.Run(billing.Module) }
//
// Modules are ordinary fx options. Their constructors can take a *zap.Logger or a
// *slog.Logger, a prometheus.Registerer, an *http.ServeMux to add routes beside
// /livez, /readyz and /metrics, and whatever [Settings] and listener.Produces declare.
// They may provide a [TokenSource] and an OpenTelemetry trace.TracerProvider.
package app
