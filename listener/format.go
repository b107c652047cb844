package listener

import (
	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/topology"
)

// FormatOption chooses a format for a listener, a handler, or an output or producer.
// Outputs do not take after their listener.
type FormatOption struct{ formats plan.Formats }

// Format sets how payloads are read or written, in place of codec.Default. A
// []byte is always read as it is.
func Format(f codec.Format) FormatOption { return FormatOption{plan.Formats{Value: f}} }

// KeyFormat sets how keys are read or written, in place of codec.Text.
func KeyFormat(f codec.Format) FormatOption { return FormatOption{plan.Formats{Key: f}} }

// Declare makes it an [Option].
func (o FormatOption) Declare(d *topology.Declaration) { o.refine(&d.Policy) }

// IsOutputOption makes it an [OutputOption].
func (FormatOption) IsOutputOption() {}

func (o FormatOption) refine(p *topology.Policy) { p.Formats = o.formats.Or(p.Formats) }
