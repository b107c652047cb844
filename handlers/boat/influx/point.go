package influx

import (
	"fmt"
	"time"

	"github.com/influxdata/line-protocol/v2/lineprotocol"

	"github.com/headwater/headwater/handlers/boat"
)

type point struct {
	measurement string
	origin      boat.Origin
	reference   boat.Reference
	fields      []field
}

// field is always a float, because the first value stored fixes a field's type.
type field struct {
	name string
	// value is nil for no reading.
	value *float64
}

func windPoint(w boat.Wind) point {
	fields := []field{{"angle", &w.Angle}, {"knots", &w.Knots}}
	if angle, knots, ok := w.TrueWind(); ok {
		fields = append(fields, field{"true_angle", &angle}, field{"true_knots", &knots})
	}
	return point{measurement: "wind", origin: w.Origin, reference: w.Reference, fields: fields}
}

func speedPoint(s boat.Speed) point {
	return point{measurement: "speed", origin: s.Origin, fields: []field{{"knots", &s.Knots}}}
}

func fixPoint(f boat.Fix) point {
	return point{measurement: "gps", origin: f.Origin, fields: []field{
		{"latitude", &f.Latitude}, {"longitude", &f.Longitude}, {"knots", f.Knots}, {"course", f.Course},
	}}
}

// encode returns the point's line.
func (p point) encode() ([]byte, error) {
	var e lineprotocol.Encoder
	e.StartLine(p.measurement)
	for _, tag := range [][2]string{{"reference", string(p.reference)}, {"source", p.origin.Source}, {"talker", p.origin.Talker}} {
		if tag[1] != "" {
			e.AddTag(tag[0], tag[1])
		}
	}
	for _, f := range p.fields {
		if f.value != nil {
			// Validate has refused NaN and the infinities, for which this fails.
			value, _ := lineprotocol.FloatValue(*f.value)
			e.AddField(f.name, value)
		}
	}
	// A series holds one point for each time, so Seq sets apart readings that share one.
	e.EndLine(p.origin.Time.Add(time.Duration(p.origin.Seq)))
	if err := e.Err(); err != nil {
		return nil, fmt.Errorf("not a point that InfluxDB can hold: %w", err)
	}
	return e.Bytes(), nil
}
