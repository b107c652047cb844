package nmea_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/headwater/headwater/handlers/boat"
	"github.com/headwater/headwater/handlers/boat/nmea"
)

func parse(t *testing.T, line string) nmea.Sentence {
	t.Helper()
	s, err := nmea.Parse(line)
	if err != nil {
		t.Fatalf("%q: %v", line, err)
	}
	return s
}

var readings = map[string]boat.Reading{
	"WIMWV,041,R,12.5,N,A":    boat.Wind{Reference: boat.Apparent, Angle: 41, Knots: 12.5},
	"WIMWV,360,T,9.26,K,A":    boat.Wind{Reference: boat.True, Angle: 0, Knots: 5},
	"WIMWV,-30.5,R,4.63,M,A":  boat.Wind{Reference: boat.Apparent, Angle: 329.5, Knots: 9},
	"WIMWV,10,R,10,S,A":       boat.Wind{Reference: boat.Apparent, Angle: 10, Knots: 8.6897624},
	"17MWV,200.1,R,0.00,N":    boat.Wind{Reference: boat.Apparent, Angle: 200.1},
	"VWVHW,,T,,M,5.5,N,9.9,K": boat.Speed{Knots: 5.5},
	"VWVHW,,T,,M,,N,9.26,K":   boat.Speed{Knots: 5},
	"VWVHW,,T,,M,0.0,N,,K":    boat.Speed{},

	"GPGLL,3345.00,S,07130.00,W":                               boat.Fix{Latitude: -33.75, Longitude: -71.5},
	"GNRMC,101010,A,0030.0,N,17915.0,E,,,010226,,,A":           boat.Fix{Latitude: 0.5, Longitude: 179.25},
	"GPRMC,101010,A,5706.0,N,01103.0,E,6.2,181.5,010226,,,A,V": boat.Fix{Latitude: 57.1, Longitude: 11.05, Knots: new(6.2), Course: new(181.5)},

	"WIMWV,041,R,12.5,N,V":                   nil,
	"WIMWV,,R,12.5,N,A":                      nil,
	"WIMWV,041,R,,N,A":                       nil,
	"WIMWV":                                  nil,
	"VWVHW,12,T,,M,,N,,K":                    nil,
	"GPGLL,5706.0,N,01103.0,E,101010,V":      nil,
	"GPGLL,5706.0,N,01103.0,E,101010,A,N":    nil,
	"GPGLL,5706.0,,01103.0,E,101010,A":       nil,
	"GPRMC,101010,V,5706.0,N,01103.0,E,,,,,": nil,
	"GPRMC,,A,,,,,,,,,":                      nil,
}

func TestSentenceGivesItsReadingInKnotsAndDegreesOrNone(t *testing.T) {
	for body, want := range readings {
		s := parse(t, nmea.Format(body))
		if diff := cmp.Diff(want, s.Reading); diff != "" || s.Void() != (want == nil) || s.Talker != body[:2] {
			t.Errorf("%s: talker %q, void %t, %s", body, s.Talker, s.Void(), diff)
		}
	}
}

func TestOtherSentencesAreGoodButGiveNothing(t *testing.T) {
	for _, line := range []string{
		nmea.Format("SDDPT,4.1,0.5"), nmea.Format("PGRMC,A,218.8,100"), nmea.Format(""), "!" + nmea.Format("AIVDM,1,1,,B,13u?etP,0")[1:],
	} {
		if s := parse(t, line); s.Reading != nil || s.Stamp != nil || s.Void() {
			t.Errorf("%s gave %+v", line, s)
		}
	}
}

func TestWhatSurroundsASentenceChangesNothing(t *testing.T) {
	const line = "$VWVHW,,T,,M,4.8,N,,K*76"
	for _, line := range []string{line, "  " + line + " \t", `\s:mast,c:1781992800*3B\` + line, "2026-06-20T22:00:00Z " + line, line + "\x00"} {
		if got := parse(t, line).Reading; got != (boat.Speed{Knots: 4.8}) {
			t.Errorf("%q gave %v", line, got)
		}
	}
	if got := parse(t, "$VWVHW,,T,,M,4.0,N,,K*7e").Reading; got != (boat.Speed{Knots: 4}) {
		t.Errorf("a checksum in lower case gave %v", got)
	}
}

func TestBadLineIsRefusedWithItsCause(t *testing.T) {
	good := nmea.Format("VWVHW,,T,,M,4.8,N,,K")
	lines := map[string]nmea.Fault{
		strings.Repeat(" ", nmea.MaxLine) + good: nmea.TooLong,
		"Log of the summer cruise":               nmea.NoSentence,
		good[:len(good)-1]:                       nmea.NoChecksum,
		good[:len(good)-3]:                       nmea.NoChecksum,
		strings.Replace(good, "4.8", "4.9", 1):   nmea.BadChecksum,
		good[:len(good)-2] + "zz":                nmea.BadChecksum,
		good + good:                              nmea.BadChecksum,
	}
	for _, body := range []string{
		"WIMWV,41,X,12,N,A", "WIMWV,41,R,12,X,A", "WIMWV,41,R,12,N,X", "WIMWV,361,R,12,N,A", "WIMWV,41,R,-1,N,A", "WIMWV,41,R,999.9,N,A",
		"WIMWV,41,R,NaN,N,A", "WIMWV,41,R,1e1,N,A", "WIMWV,41,R,1.2.3,N,A", "\xff\xfeMWV,41,R,12,N,A", "VWVHW,,T,,M,fast,N,,K",
		"GPGLL,5760.0,N,01103.0,E", "GPGLL,9001.0,N,01103.0,E", "GPGLL,5706.0,E,01103.0,N",
		"GPGGA,240000", "GPGGA,1010", "GPRMC,101010,V,,,,,,,300226,,", "GPZDA,101010,01,02,1900,,",
	} {
		lines[nmea.Format(body)] = nmea.BadField
	}
	for line, want := range lines {
		if _, err := nmea.Parse(line); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %s", line, err, want)
		}
	}
}

func TestTimeIsReadFromAnySentenceThatTellsIt(t *testing.T) {
	const ten = 10*time.Hour + 20*time.Minute + 30*time.Second
	day := func(year int) time.Time { return time.Date(year, time.February, 1, 0, 0, 0, 0, time.UTC) }
	for body, want := range map[string]*nmea.Stamp{
		"GPGGA,102030.2509,,,,,0":       {OfDay: ten + 250*time.Millisecond},
		"GPGLL,,,,,102030,V":            {OfDay: ten},
		"GPRMC,102030,V,,,,,,,010226,,": {Day: day(2026), OfDay: ten},
		"GPRMC,102030,V,,,,,,,010299,,": {Day: day(1999), OfDay: ten},
		"GPRMC,102030,V,,,,,,,000000,,": {OfDay: ten},
		"GPZDA,102030.00,1,2,2026,02,0": {Day: day(2026), OfDay: ten},
		"GPZDA,102030,,,,,":             {OfDay: ten},
		"GPZDA,235960,,,,,":             {OfDay: 24 * time.Hour},
		"GPZDA,,,,,,":                   nil,
	} {
		if diff := cmp.Diff(want, parse(t, nmea.Format(body)).Stamp); diff != "" {
			t.Errorf("%s: %s", body, diff)
		}
	}
}

// FuzzParse also gives each input a right checksum, to get past that check.
func FuzzParse(f *testing.F) {
	for body := range readings {
		f.Add(body)
		f.Add(nmea.Format(body) + "\r\n")
	}
	f.Add("GPZDA,102030.00,1,2,2026,02,0")
	origin := boat.Origin{Time: time.Now(), Source: "fuzz", Seq: 1}
	f.Fuzz(func(t *testing.T, text string) {
		for line := range nmea.Lines(strings.NewReader(text + "\n" + nmea.Format(text))) {
			s, err := nmea.Parse(line)
			if _, named := errors.AsType[nmea.Fault](err); err != nil && !named {
				t.Fatalf("%q: the error has no cause: %v", line, err)
			}
			if s.Stamp != nil && (s.Stamp.OfDay < 0 || s.Stamp.OfDay >= 24*time.Hour+time.Second) {
				t.Fatalf("%q tells the time %v", line, s.Stamp.OfDay)
			}
			var invalid error
			switch r := s.Reading.(type) {
			case boat.Wind:
				r.Origin = origin
				invalid = r.Validate()
			case boat.Speed:
				r.Origin = origin
				invalid = r.Validate()
			case boat.Fix:
				r.Origin = origin
				invalid = r.Validate()
			}
			if invalid != nil {
				t.Fatalf("%q gives a record that a listener would refuse: %v", line, invalid)
			}
		}
	})
}
