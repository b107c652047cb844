package listenertest

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/listener"
)

// Send writes a record in the formats of the handler or table that it is for. A []byte is
// sent as it is, and so is a string where the handler has no format. A nil value is
// a tombstone, and a nil or empty key is none. Where a record's type is in its value, the
// handler is the one whose payload has the value's Go type.
func (a *App) Send(topic string, key, value any, headers ...listener.Header) {
	a.t.Helper()
	r := listener.Record{Topic: topic, Headers: headers}
	formats := a.formatsFor(topic, value, headers)
	if key != "" {
		r.Key = a.encode(cmp.Or(formats.Key, codec.Text), codec.Place{Topic: a.env.FullName(topic), Key: true}, key)
	}
	r.Value = a.encode(cmp.Or(formats.Value, codec.Default), codec.Place{Topic: a.env.FullName(topic)}, value)
	a.SendRecord(r)
}

// SendRecord writes a record as it is. Its partition and offset are ignored, and a
// zero timestamp is [App.Now].
func (a *App) SendRecord(r listener.Record) {
	a.t.Helper()
	if !slices.ContainsFunc(a.listeners, func(l *plan.Listener) bool { return l.Reads(r.Topic) }) && a.table(r.Topic) == nil {
		a.must(fmt.Errorf("no listener reads topic %s", r.Topic))
	}
	a.must(a.cluster.write(a.running, r.Topic, record.Record{
		Timestamp: cmp.Or(r.Timestamp, a.Now()), Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value), Headers: slices.Clone(r.Headers),
	}))
	a.settle()
}

func (a *App) encode(format codec.Format, at codec.Place, value any) []byte {
	if data, raw := value.([]byte); raw || value == nil {
		return data
	}
	data, err := format.Encode(at, value)
	if err != nil {
		a.t.Helper()
		a.must(fmt.Errorf("encoding %T for topic %s: %w", value, at.Topic, err))
	}
	return append([]byte{}, data...)
}

func (a *App) formatsFor(topic string, value any, headers []listener.Header) plan.Formats {
	for _, l := range a.listeners {
		// A step comes before the listeners that feed it its topics, and has the handlers.
		if h := handlerFor(l.Router.Of(a.env.FullName(topic)), value, headers); h != nil && (l.Reads(topic) || l.IsStep() && slices.Contains(l.Time.Sources, topic)) {
			return h.Formats
		}
	}
	return cmp.Or(a.table(topic), new(plan.Table)).Formats
}

func (a *App) table(topic string) *plan.Table {
	if i := slices.IndexFunc(a.tables, func(t *plan.Table) bool { return t.Topic == topic }); i >= 0 {
		return a.tables[i]
	}
	return nil
}

// handlerFor goes by the value's Go type where routing needs the bytes, which need the handler's format.
func handlerFor(router *plan.Router, value any, headers []listener.Header) *plan.Handler {
	r := &record.Record{Value: []byte{}, Headers: headers}
	if byHeader := r.Header(router.Header); router.Find == nil || byHeader != nil && router.Header != listener.DefaultTypeHeader {
		h, _ := router.Route(r)
		return h
	}
	if len(router.Handlers) == 0 {
		return nil
	}
	t := reflect.TypeOf(value)
	i := slices.IndexFunc(router.Handlers, func(h *plan.Handler) bool {
		return t != nil && h.Payload != nil && (h.Payload == t || h.Payload == reflect.PointerTo(t) || t == reflect.PointerTo(h.Payload))
	})
	return router.Handlers[max(i, 0)]
}
