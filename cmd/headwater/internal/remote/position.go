package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// Moment is a time as people type it.
type Moment struct{ time.Time }

// UnmarshalText takes an RFC 3339 time, or a duration before now. It wants the
// zone, since the operator's and the cluster's often differ.
func (m *Moment) UnmarshalText(text []byte) (err error) {
	if ago, err := time.ParseDuration(string(text)); err == nil && ago > 0 {
		m.Time = time.Now().Add(-ago)
		return nil
	}
	if m.Time, err = time.Parse(time.RFC3339, string(text)); err != nil {
		return errors.New("want a time with its zone such as 2026-03-01T08:00:00Z, or a duration before now such as 90m")
	}
	return nil
}

// Position is a place in each partition of a topic. The zero value is the earliest.
type Position struct {
	latest bool
	offset *int64
	moment Moment
}

// Latest is the end of each partition.
var Latest = Position{latest: true}

// UnmarshalText takes earliest, latest, an offset or a [Moment].
func (p *Position) UnmarshalText(text []byte) error {
	*p = Position{latest: string(text) == "latest"}
	if p.latest || string(text) == "earliest" {
		return nil
	}
	if offset, err := strconv.ParseInt(string(text), 10, 64); err == nil && offset >= 0 {
		p.offset = &offset
	} else if err := p.moment.UnmarshalText(text); err != nil {
		return fmt.Errorf("%q is not earliest, latest or an offset: %w", text, err)
	}
	return nil
}

// Offset returns the offset, if the position was given as one.
func (p Position) Offset() (int64, bool) {
	if p.offset == nil {
		return 0, false
	}
	return *p.offset, true
}

// From returns what is left of the spans from a position on.
func (c *Cluster) From(ctx context.Context, topic string, spans Spans, at Position) (Spans, error) {
	find := func(p int32) int64 { return spans[p].Start }
	switch {
	case at.latest:
		find = func(p int32) int64 { return spans[p].End }
	case at.offset != nil:
		find = func(int32) int64 { return *at.offset }
	case at.moment.UnixMilli() > 0:
		found, err := c.Admin.ListOffsetsAfterMilli(ctx, at.moment.UnixMilli(), c.Full(topic))
		if err = cmp.Or(err, found.Error()); err != nil {
			return nil, fmt.Errorf("look up a time in %s: %w", c.Full(topic), err)
		}
		find = func(p int32) int64 {
			if o, ok := found.Lookup(c.Full(topic), p); ok && o.Offset >= 0 {
				return o.Offset
			}
			return spans[p].End
		}
	}
	rest := Spans{}
	for p, span := range spans {
		span.Start = min(max(find(p), span.Start), span.End)
		rest[p] = span
	}
	return rest, nil
}
