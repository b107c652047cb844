package listenertest

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/listener"
)

// Send writes a record in the formats of the handler that it is for. A []byte is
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
	if !slices.ContainsFunc(a.listeners, func(l *plan.Listener) bool { return reads(l, r.Topic) }) {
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
		if h := handlerFor(l.Router, value, headers); h != nil && reads(l, topic) {
			return h.Formats
		}
	}
	return plan.Formats{}
}

// handlerFor goes by the value's Go type where routing needs the bytes, which need the handler's format.
func handlerFor(router plan.Router, value any, headers []listener.Header) *plan.Handler {
	r := &record.Record{Value: []byte{}, Headers: headers}
	if byHeader := r.Header(router.Header); router.Find == nil || byHeader != nil && router.Header != listener.DefaultTypeHeader {
		h, _ := router.Route(r)
		return h
	}
	t := reflect.TypeOf(value)
	i := slices.IndexFunc(router.Handlers, func(h *plan.Handler) bool {
		return t != nil && h.Payload != nil && (h.Payload == t || h.Payload == reflect.PointerTo(t) || t == reflect.PointerTo(h.Payload))
	})
	return router.Handlers[max(i, 0)]
}

func reads(l *plan.Listener, topic string) bool {
	if l.Pattern == "" {
		return slices.Contains(l.Topics, topic)
	}
	// The pattern was checked at start-up.
	matches, _ := l.Matcher()
	home, _ := plan.SplitTopic(l.Pattern)
	cluster, name := plan.SplitTopic(topic)
	source, own := strings.CutSuffix(name, l.Suffix)
	return cluster == home && own && matches(source)
}
