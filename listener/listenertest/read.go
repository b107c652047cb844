package listenertest

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/format/cloudevent"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/listener"
)

// Records returns all records of a topic, undecoded. In memory they are in the order in which they were written.
func (a *App) Records(topic string) (records []listener.Record) {
	a.t.Helper()
	if !a.knows(topic) {
		a.must(fmt.Errorf("the app does not use topic %s", topic))
	}
	a.settle()
	all, err := a.cluster.read(a.running, topic)
	a.must(err)
	for _, r := range all {
		records = append(records, listener.Record{
			Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Timestamp: r.Timestamp, Key: r.Key, Value: r.Value, Headers: r.Headers,
		})
	}
	return records
}

// knows keeps a misspelt topic from passing for an empty one.
func (a *App) knows(topic string) bool {
	return a.table(topic) != nil || slices.ContainsFunc(a.env.Outlets, func(o topology.Outlet) bool { return o.Topic == topic }) ||
		slices.ContainsFunc(a.listeners, func(l *plan.Listener) bool {
			source, letters := l.Naming.SourceOf(topic)
			exit := func(own string) bool { return slices.Contains(l.Exits(own), topic) }
			return l.Reads(topic) || letters && (source == "" || l.Reads(source)) || slices.ContainsFunc(l.Topics, exit) ||
				slices.Contains(l.Outputs, topic) || len(l.Stores) > 0 && l.Changelog() == topic
		})
}

// DeadLetters returns all in a topic's usual dead-letter topic. Their Failure method says why.
func (a *App) DeadLetters(topic string) []listener.Record {
	a.t.Helper()
	return a.Records(a.env.Naming.DeadLetters(topic))
}

// Emitted returns all records of a topic, decoded in the format that the app writes
// a T there. Keys stay as they are, and a tombstone has the zero value. A CloudEvent is
// given as in binary mode, with its attributes as headers.
func Emitted[T any](a *App, topic string) (messages []listener.Message[T]) {
	a.t.Helper()
	var format codec.Format
	var events bool
	for _, o := range a.env.Outlets {
		if o.Topic == topic && (format == nil || o.Type == reflect.TypeFor[T]()) {
			format, events = cmp.Or(o.Formats.Value, codec.Default), o.Formats.CloudEvents
		}
	}
	for _, r := range a.Records(topic) {
		if events {
			event, err := cloudevent.Binary(&record.Record{Value: r.Value, Headers: r.Headers})
			a.must(err)
			r.Value, r.Headers = event.Value, event.Headers
		}
		m := listener.Message[T]{Key: string(r.Key), Headers: r.Headers}
		if target := reflect.ValueOf(&m.Value); r.Value != nil {
			if t := reflect.TypeFor[T](); t.Kind() == reflect.Pointer {
				target.Elem().Set(reflect.New(t.Elem()))
				target = target.Elem()
			}
			a.must(cmp.Or(format, codec.Default).Decode(codec.Place{Topic: r.Topic, Headers: r.Headers}, r.Value, target.Interface()))
		}
		messages = append(messages, m)
	}
	return messages
}
