package listener

import (
	"reflect"
	"time"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/format/cloudevent"
	"github.com/headwater/headwater/internal/plan/topology"
)

// CloudEvents makes a listener read CloudEvents, in binary or structured content mode. [On]
// looks at an event's type, and a handler's payload is its data.
//
// In either mode an attribute binds as the header "ce_<name>". Embed a [CloudEvent] in the
// parameter to get the standard ones. A [Record] stays as it is in Kafka.
//
// A record is structured if its content-type is application/cloudevents+json, or if it has no
// ce_type header and is a JSON object with a specversion.
func CloudEvents() Option {
	return topology.Option(func(d *topology.Declaration) {
		typeFrom("CloudEvents type", cloudevent.Type).Declare(d)
		d.TypeHeader, d.Policy.Formats.CloudEvents = CloudEventsTypeHeader, true
	})
}

// CloudEvent holds an event's standard attributes.
//
// As an [OutputOption] it makes all of an output's records CloudEvents with these
// attributes, in binary mode unless the output is [Structured]. Each needs a Source and
// a Type, from here or from its own headers. Without an ID, a Time or a ContentType it
// gets a random UUID, the current time and the type that fits its format.
type CloudEvent struct {
	ID          string    `kafka:"header=ce_id"`
	Source      string    `kafka:"header=ce_source"`
	Type        string    `kafka:"header=ce_type"`
	Subject     string    `kafka:"header=ce_subject"`
	DataSchema  string    `kafka:"header=ce_dataschema"`
	ContentType string    `kafka:"header=content-type"`
	Time        time.Time `kafka:"header=ce_time"`
}

// IsOutputOption makes it an [OutputOption].
func (CloudEvent) IsOutputOption() {}

// Headers returns the attributes that are set, to give to one record. An extension is
// a further [Header] named "ce_<name>".
func (e CloudEvent) Headers() (headers []Header) {
	add := func(name, value string) {
		if value != "" {
			headers = append(headers, Header{Name: name, Value: []byte(value)})
		}
	}
	add("ce_id", e.ID)
	add("ce_source", e.Source)
	add("ce_type", e.Type)
	add("ce_subject", e.Subject)
	add("ce_dataschema", e.DataSchema)
	add(cloudevent.ContentTypeHeader, e.ContentType)
	if !e.Time.IsZero() {
		add("ce_time", e.Time.Format(time.RFC3339Nano))
	}
	return headers
}

func (e CloudEvent) applyTo(o *topology.Outlet) {
	o.Headers, o.TypeHeader, o.Formats.CloudEvents = append(o.Headers, e.Headers()...), CloudEventsTypeHeader, true
}

// Structured makes an output write each [CloudEvent] as one JSON object that holds both its
// attributes and its data. A tombstone stays in binary mode.
func Structured() OutputOption {
	return outletOption(func(o *topology.Outlet) {
		CloudEvent{}.applyTo(o)
		o.Structured = true
	})
}

// contentType is that of the values which an outlet writes.
func contentType(o topology.Outlet) string {
	format := o.Formats.Value
	switch byType := format == nil || format == codec.Default; {
	case format == codec.Text, byType && o.Type == reflect.TypeFor[string]():
		return "text/plain"
	case format == codec.JSON, byType && o.Type != reflect.TypeFor[[]byte]():
		return "application/json"
	}
	return "application/octet-stream"
}
