// Package listener declares which method handles which Kafka record.
//
//	var Module = listener.For(New,
//		listener.Group("billing"),
//		listener.Topics("orders"),
//		listener.On("order.placed", (*Billing).Placed),
//	)
//
//	func (b *Billing) Placed(ctx context.Context, o Order) error { ... }
//
// Records of one key are handled one at a time and in order. Different keys run
// in parallel on the same service value, so its methods must be safe for that.
//
// # The handler's parameter
//
// It is the record's payload, decoded as package codec or [Format] says, or a struct whose
// fields carry these tags:
//
//	kafka:"payload"               the payload; nil for a tombstone if a pointer or []byte
//	kafka:"key"                   string, []byte, number, bool or encoding.TextUnmarshaler
//	kafka:"header=NAME"           the same types; the last header of that name
//	kafka:"header=NAME,required"  a record without it is dead-lettered; also key,required
//	kafka:"headers"               []listener.Header or map[string]string
//	kafka:"topic"                 string
//	kafka:"partition"             int32 or int
//	kafka:"offset"                int64
//	kafka:"timestamp"             time.Time
//
// With [CloudEvents], the struct can also embed a [CloudEvent].
//
// If the payload or the struct has a method Validate() error, it runs first.
//
// # Failure
//
// A handler's error or panic is retried as [Retry] says, holding up only the
// record's key. If it goes on failing while the handler succeeds for others, the
// record goes to the topic "<topic>-dlt". Records that
// have no handler, cannot be decoded or are invalid go there at once, and so do
// those that fail with a [Permanent] error. In an outage, records wait.
//
// Package listenertest runs all of this in a test, with no broker.
//
// # Dependencies
//
// Whatever a constructor starts through fx.Lifecycle is started before the first handler runs, and
// stopped after the last has returned.
package listener
