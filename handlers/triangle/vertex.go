package triangle

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// Vertex names a corner of a triangle, and the monitor that watches it.
type Vertex string

// The vertices of every triangle.
const (
	A Vertex = "A"
	B Vertex = "B"
	C Vertex = "C"
)

// Vertices returns A, B and C.
func Vertices() []Vertex { return []Vertex{A, B, C} }

// Validate reports a name that is none of the three.
func (v Vertex) Validate() error {
	if v.index() < 0 {
		return fmt.Errorf("vertex %.40q is not A, B or C", string(v))
	}
	return nil
}

func (v Vertex) index() int { return slices.Index(Vertices(), v) }

// Point is a place in the plane, in metres.
type Point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

const (
	// maxCoordinate keeps every sum and area finite.
	maxCoordinate = 1e9
	// maxAhead is how far a monitor's clock may be ahead. Stream time never goes back,
	// so one time in the future would make its key's records late until then.
	maxAhead = time.Minute
)

// absent stands for a coordinate that a record does not have. JSON has no NaN.
var absent = Point{math.NaN(), math.NaN()}

func (p Point) validate() error {
	for i, value := range []float64{p.X, p.Y} {
		if name := "xy"[i]; math.IsNaN(value) {
			return fmt.Errorf("%c is missing", name)
		} else if math.Abs(value) > maxCoordinate {
			return fmt.Errorf("%c is %g, which is beyond ±%g", name, value, maxCoordinate)
		}
	}
	return nil
}

func validateID(triangle string) error {
	if strings.TrimSpace(triangle) == "" {
		return errors.New("triangle is missing")
	}
	return nil
}

func validateKey(key, want string) error {
	if key != want {
		return fmt.Errorf("the record's key is %.100q, but must be %.100q", key, want)
	}
	return nil
}

// validateNotAhead belongs in a Validate method. By the time that a handler runs, its
// record has already closed the windows before it.
func validateNotAhead(t, clock time.Time) error {
	if t.After(clock.Add(maxAhead)) {
		return fmt.Errorf("the time %s is more than a minute ahead of the clock, at %s; set the monitor's clock",
			t.UTC().Format(time.RFC3339), clock.UTC().Format(time.RFC3339))
	}
	return nil
}
