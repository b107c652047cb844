package reader

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/headwater/headwater/handlers/boat"
	"github.com/headwater/headwater/handlers/boat/nmea"
)

// Totals says what became of a source's lines. Blank ones are not counted.
type Totals struct {
	// ApparentWind, TrueWind, Speed and GPS gave a record each.
	ApparentWind, TrueWind, Speed, GPS int
	// Void could have given one, but had status V or an empty field.
	Void int
	// Ignored are good sentences of other types.
	Ignored int
	// Bad has the causes that occurred.
	Bad map[nmea.Fault]int
}

// Records counts the lines that gave a record.
func (t Totals) Records() int { return t.ApparentWind + t.TrueWind + t.Speed + t.GPS }

// Lines counts all lines.
func (t Totals) Lines() int {
	n := t.Records() + t.Void + t.Ignored
	for _, bad := range t.Bad {
		n += bad
	}
	return n
}

// String is a summary for people, with a line for each count.
func (t Totals) String() string {
	bad, causes := 0, []string{}
	for _, fault := range nmea.Faults() {
		if n := t.Bad[fault]; n > 0 {
			bad, causes = bad+n, append(causes, fmt.Sprintf("%d %s", n, fault))
		}
	}
	var text strings.Builder
	row := func(name string, n int, parts ...string) {
		fmt.Fprintf(&text, "%-8s %8d", name, n)
		if len(parts) > 0 {
			fmt.Fprintf(&text, "  (%s)", strings.Join(parts, ", "))
		}
		text.WriteByte('\n')
	}
	row("lines", t.Lines())
	row("wind", t.ApparentWind+t.TrueWind, fmt.Sprintf("%d apparent, %d true", t.ApparentWind, t.TrueWind))
	row("speed", t.Speed)
	row("gps", t.GPS)
	row("void", t.Void)
	row("ignored", t.Ignored)
	row("bad", bad, causes...)
	return text.String()
}

// Counts gathers the [Totals] while a source is read. The zero value is ready, and
// it is safe for concurrent use.
type Counts struct {
	connected atomic.Bool

	mu     sync.Mutex
	totals Totals
}

// Totals returns the counts so far.
func (c *Counts) Totals() Totals {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.totals
	t.Bad = maps.Clone(t.Bad)
	return t
}

// add counts a result of nmea.Parse, and reports whether it is the first with its fault.
func (c *Counts) add(s nmea.Sentence, err error) (firstOfFault bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := &c.totals
	if fault, bad := errors.AsType[nmea.Fault](err); bad {
		if t.Bad == nil {
			t.Bad = map[nmea.Fault]int{}
		}
		t.Bad[fault]++
		return t.Bad[fault] == 1
	}
	switch reading := s.Reading.(type) {
	case boat.Wind:
		if reading.Reference == boat.Apparent {
			t.ApparentWind++
		} else {
			t.TrueWind++
		}
	case boat.Speed:
		t.Speed++
	case boat.Fix:
		t.GPS++
	default:
		if s.Void() {
			t.Void++
		} else {
			t.Ignored++
		}
	}
	return false
}
