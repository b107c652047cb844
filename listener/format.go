package listener

import (
	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
)

// FormatOption chooses a format for a listener, a handler, or an output or producer.
// Outputs do not take after their listener.
type FormatOption struct{ formatOption }

// Format sets how payloads are read or written, in place of codec.Default. A
// []byte is always read as it is.
func Format(f codec.Format) FormatOption {
	return FormatOption{formatOption{Formats: plan.Formats{Value: f}}}
}

// KeyFormat sets how keys are read or written, in place of codec.Text.
func KeyFormat(f codec.Format) FormatOption {
	return FormatOption{formatOption{Formats: plan.Formats{Key: f}}}
}

func (o FormatOption) refine(p *topology.Policy) { p.Formats = o.Formats.Or(p.Formats) }
