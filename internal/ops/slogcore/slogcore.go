// Package slogcore lets a zap logger write to a slog.Handler.
package slogcore

import (
	"context"
	"log/slog"
	"maps"
	"slices"

	"go.uber.org/zap/zapcore"
)

// New returns a core that leaves levels and format to the handler.
func New(handler slog.Handler) zapcore.Core { return core{handler} }

type core struct{ handler slog.Handler }

// levelOf uses that zap's levels are one apart and slog's four, with info at zero in both.
func levelOf(l zapcore.Level) slog.Level { return slog.Level(4 * int(l)) }

func (c core) Enabled(l zapcore.Level) bool {
	return c.handler.Enabled(context.Background(), levelOf(l))
}

func (c core) With(fields []zapcore.Field) zapcore.Core {
	return core{c.handler.WithAttrs(attrs(fields))}
}

func (c core) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if c.Enabled(entry.Level) {
		return checked.AddCore(entry, c)
	}
	return checked
}

func (c core) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	r := slog.NewRecord(entry.Time, levelOf(entry.Level), entry.Message, entry.Caller.PC)
	if entry.LoggerName != "" {
		r.AddAttrs(slog.String("logger", entry.LoggerName))
	}
	r.AddAttrs(attrs(fields)...)
	return c.handler.Handle(context.Background(), r)
}

func (core) Sync() error { return nil }

// attrs keeps the order of the fields, each of which may have several keys or none.
func attrs(fields []zapcore.Field) (all []slog.Attr) {
	for i, field := range fields {
		if field.Type == zapcore.NamespaceType {
			return append(all, slog.GroupAttrs(field.Key, attrs(fields[i+1:])...))
		}
		encoded := zapcore.NewMapObjectEncoder()
		field.AddTo(encoded)
		for _, key := range slices.Sorted(maps.Keys(encoded.Fields)) {
			all = append(all, slog.Any(key, encoded.Fields[key]))
		}
	}
	return all
}
