// Package state gives a listener typed memory for each record key, which moves
// with its partition from replica to replica and survives restarts.
//
//	var Module = listener.For(NewChecker, // takes a state.Map[Tag, Goods]
//		listener.Group("checker"),
//		listener.Topics("events"),
//		state.KeepMap[Tag, Goods]("goods"),
//		listener.On("rfid.load", (*Checker).Load),
//	)
//
// Every method but Query takes the handler's context, which selects the key of the record
// being handled; with any other context it panics. Changes are undone if the
// handler fails. Otherwise they are committed exactly once, together with its
// emits and the listener's position, to the topic "<group>-changelog".
//
// A read gives a copy, and a write takes one. So changing a value changes nothing
// until it is stored again. [Map.All] is the one exception.
//
// Values are stored as JSON, unless they have a [Format]. A change that cannot be stored is an
// error, and dead-letters the record even if the error is ignored. When a type changes,
// declare an [Upgrade].
//
// # Joins, tables and queries
//
// A listener with several topics has one state over all of them, which joins them by key.
// [ReadTable] looks values up by any other key. [Value.Query] and its like read committed state
// from outside a handler, on any replica.
//
// # Time
//
// [KeepWindows] cuts a key's records into windows of [EventTime], and [KeepTimers]
// calls a method later, by the key's [StreamTime] or by the wall clock. Both are state
// like the rest: undone on failure, committed exactly once, and handed over.
//
// State lives in memory, unless package disk says otherwise.
package state
