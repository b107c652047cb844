// Package listenertest runs an app inside a test, with no broker. It is the engine of
// production, on a Kafka client whose topics are in memory.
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
// by the real one. Topics have three partitions, whose backlogs are interleaved by a [Seed], and each
// listener runs one handler at a time. [App.Stop] and [App.Start] play an outage or a new release.
//
// Add [OnBroker] to run the same test through the real client and the embedded broker.
package listenertest
