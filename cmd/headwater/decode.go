package main

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/cmd/headwater/internal/payload"
	"github.com/headwater/headwater/cmd/headwater/internal/wire"
	"github.com/headwater/headwater/codec"
)

// decodeFlags are those of the commands that print records.
type decodeFlags struct {
	Schema       string `group:"Formats" xor:"decode" placeholder:"FILE" help:"Decode values that have no registry's framing with this .avsc or .proto file."`
	ProtoMessage string `group:"Formats" placeholder:"NAME" help:"Which message of that .proto file, if it has several."`
	Raw          bool   `group:"Formats" xor:"decode" help:"Decode nothing, even if SCHEMA_REGISTRY_URL is set."`
}

// viewer prepares records for printing.
type viewer struct {
	decoder payload.Decoder
	screen  *display.Screen
	// noted has the failures that the user has been told of.
	noted map[string]bool
}

const maxNotes = 20

func (f decodeFlags) viewer(screen *display.Screen) (v *viewer, err error) {
	v = &viewer{screen: screen, noted: map[string]bool{}}
	v.decoder.Raw = f.Raw
	if f.Schema != "" {
		if v.decoder.Bare, err = payload.ReadSchema(f.Schema, f.ProtoMessage); err != nil {
			return nil, err
		}
	}
	if !f.Raw {
		if err := v.decoder.UseRegistry(); err != nil {
			screen.Notef("Not using the schema registry: %v", err)
		}
	}
	return v, nil
}

// view takes the topic's name as the user knows it.
func (v *viewer) view(topic string, r *kgo.Record) wire.Record {
	out, headers := wire.From(topic, r), wire.Headers(r)
	key, keyErr := v.decoder.Decode(codec.Place{Topic: r.Topic, Key: true, Headers: headers}, r.Key)
	value, err := v.decoder.Decode(codec.Place{Topic: r.Topic, Headers: headers}, r.Value)
	out.KeyJSON, out.ValueJSON, out.ValueType = key.JSON, value.JSON, value.Type
	out.KeySummary, out.ValueSummary = key.Summary, value.Summary
	if err != nil {
		out.ValueError = err.Error()
	}
	v.note("key", r, keyErr)
	v.note("value", r, err)
	return out
}

// hasKey goes by the key's bytes, and by its value if it can be decoded.
func (v *viewer) hasKey(r *kgo.Record, wanted []string) bool {
	if r.Key == nil || slices.Contains(wanted, string(r.Key)) || v.decoder.Raw {
		return r.Key != nil && slices.Contains(wanted, string(r.Key))
	}
	key, err := v.decoder.Decode(codec.Place{Topic: r.Topic, Key: true, Headers: wire.Headers(r)}, r.Key)
	v.note("key", r, err)
	return slices.ContainsFunc(wanted, func(typed string) bool { return payload.IsKey([]byte(readable(key.JSON, r.Key)), typed) })
}

func (v *viewer) note(part string, r *kgo.Record, err error) {
	if err != nil && !v.noted[err.Error()] && len(v.noted) < maxNotes {
		v.noted[err.Error()] = true
		v.screen.Notef("The %s at %d:%d is shown as it is: %v", part, r.Partition, r.Offset, err)
	}
}

// readable is a key or a value as JSON if it has been decoded, and else as it is.
func readable(decoded, data []byte) string {
	if decoded != nil {
		return string(decoded)
	}
	return orNull(data)
}
