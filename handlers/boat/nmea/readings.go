package nmea

import (
	"math"

	"github.com/headwater/headwater/handlers/boat"
)

// decoders has the types of sentence that give a reading.
var decoders = map[string]func(*fields) boat.Reading{"MWV": mwv, "VHW": vhw, "GLL": gll, "RMC": rmc}

const metresPerNauticalMile = 1852

// knotsPer converts knots, km/h, m/s and miles an hour.
var knotsPer = map[string]float64{
	"N": 1,
	"K": 1000.0 / metresPerNauticalMile,
	"M": 3600.0 / metresPerNauticalMile,
	"S": 1609.344 / metresPerNauticalMile,
}

var references = map[string]boat.Reference{"R": boat.Apparent, "T": boat.True}

// mwv reads angle, reference, speed, unit, status.
func mwv(f *fields) boat.Reading {
	if !f.valid(5) || f.text(1) == "" || f.text(2) == "" || f.text(3) == "" || f.text(4) == "" {
		return nil
	}
	reference, unit := references[f.text(2)], knotsPer[f.text(4)]
	if reference == "" {
		f.refuse(2, "R or T")
	}
	if unit == 0 {
		f.refuse(4, "N, K, M or S")
	}
	// Some instruments give port angles as negative.
	angle, knots := f.number(1, 1, -180, 360), f.number(3, unit, 0, boat.MaxWindKnots)
	if f.err != nil {
		return nil
	}
	return boat.Wind{Reference: reference, Angle: round(math.Mod(*angle+360, 360)), Knots: *knots}
}

// vhw reads two headings, then knots, N, km/h, K.
func vhw(f *fields) boat.Reading {
	knots := f.number(5, 1, -boat.MaxBoatKnots, boat.MaxBoatKnots)
	if knots == nil {
		knots = f.number(7, knotsPer["K"], -boat.MaxBoatKnots, boat.MaxBoatKnots)
	}
	if knots == nil {
		return nil
	}
	return boat.Speed{Knots: *knots}
}

// gll reads a position, time, status, mode.
func gll(f *fields) boat.Reading {
	if fix, ok := position(f, 1, 6, 7); ok {
		return fix
	}
	return nil
}

// rmc reads time, status, a position, knots, course, date, a variation, mode.
func rmc(f *fields) boat.Reading {
	fix, ok := position(f, 3, 2, 12)
	if !ok {
		return nil
	}
	fix.Knots, fix.Course = f.number(7, 1, 0, boat.MaxBoatKnots), f.number(8, 1, 0, 360)
	return fix
}

func position(f *fields, first, status, mode int) (boat.Fix, bool) {
	if !f.valid(status) || f.text(mode) == "N" {
		return boat.Fix{}, false
	}
	latitude, longitude := f.degrees(first, 90, "N", "S"), f.degrees(first+2, 180, "E", "W")
	if latitude == nil || longitude == nil {
		return boat.Fix{}, false
	}
	return boat.Fix{Latitude: *latitude, Longitude: *longitude}, true
}
