// Package listenertest runs an app inside a test, with no broker. Records take the
// same routing, binding, middleware, state and retries as in production.
//
//	func TestOrderIsInvoiced(t *testing.T) {
//		a := listenertest.New(t, billing.Module, fx.Replace(fakeRates))
//		a.Send("orders", "ada", Order{Total: 30}, listener.Type("order.placed"))
//		invoices := listenertest.Emitted[Invoice](a, "invoices")
//		...
//	}
//
// A send returns once nothing more can happen until time passes. What one listener
// emits reaches the others. Retries, batches, breakers, rate limits, idle hooks and
// listener.Now go by a clock that only [App.Advance] moves; listener.Timeout goes
// by the real one. Every topic has one partition.
//
// Add [OnBroker] to run the same test through the engine and the embedded broker.
package listenertest
