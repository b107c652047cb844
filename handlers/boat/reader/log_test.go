package reader_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/zap"

	"github.com/headwater/headwater/handlers/boat"
	"github.com/headwater/headwater/handlers/boat/nmea"
	"github.com/headwater/headwater/handlers/boat/reader"
	"github.com/headwater/headwater/handlers/boat/simulator"
)

const (
	wind  = "WIMWV,40,R,12,N,A"
	speed = "VWVHW,,T,,M,5,N,,K"
)

func at(hhmmss string) string { return "GPZDA," + hhmmss + ",,,,," }

func on(ddmmyy, hhmmss string) string { return "GPRMC," + hhmmss + ",V,,,,,,," + ddmmyy + ",," }

func fixAt(hhmmss string) string { return "GPGLL,5706.0,N,01103.0,E," + hhmmss + ",A" }

func sentences(bodies ...string) (text string) {
	for _, body := range bodies {
		text += nmea.Format(body) + "\r\n"
	}
	return text
}

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "sail.log")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t *testing.T, text string, day time.Time) (readings []boat.Reading, totals reader.Totals) {
	t.Helper()
	log, err := reader.OpenLog(write(t, text), day)
	if err != nil {
		t.Fatal(err)
	}
	var counts reader.Counts
	if err := log.Read(t.Context(), zap.NewNop(), &counts, func(r boat.Reading) error {
		readings = append(readings, r)
		return r.Validate()
	}); err != nil {
		t.Fatal(err)
	}
	return readings, counts.Totals()
}

func origin(r boat.Reading) boat.Origin {
	switch r := r.(type) {
	case boat.Wind:
		return r.Origin
	case boat.Speed:
		return r.Origin
	}
	return r.(boat.Fix).Origin
}

func TestReadingsTakeTheLatestTimeThatTheLogTells(t *testing.T) {
	june := time.Date(2026, time.June, 30, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		day  time.Time
		log  []string
		want string
	}{
		"before the first time": {log: []string{wind, on("300626", "120000.5"), wind, at("120002"), speed}, want: "260630 120000.5, 260630 120000.5, 260630 120002"},
		"no date":               {log: []string{at("235959"), wind, at("000001"), wind}, want: "000101 235959, 000102 000001"},
		"a given date":          {day: june, log: []string{wind, at("235959"), at("000001"), wind}, want: "260630 235959, 260701 000001"},
		"its own date":          {day: june, log: []string{on("311225", "235959"), wind, fixAt("000000")}, want: "251231 235959, 260101 000000"},
		"a date after midnight": {log: []string{wind, at("235958"), at("000000"), on("010126", "000001"), wind}, want: "251231 235958, 260101 000001"},
		"a fix from yesterday":  {log: []string{on("010726", "000001"), fixAt("235959"), wind}, want: "260630 235959, 260701 000001"},
		"two midnights":         {log: []string{at("230000"), at("090000"), at("190000"), at("010000"), wind}, want: "000103 010000"},
		"an earlier sail":       {log: []string{on("300626", "120000"), wind, on("010526", "080000"), wind}, want: "260630 120000, 260501 080000"},
		"no time":               {log: []string{wind, wind}, want: "000101 000000, 000101 000000"},
	} {
		readings, _ := read(t, sentences(c.log...), c.day)
		var times []string
		for _, r := range readings {
			times = append(times, origin(r).Time.Format("060102 150405.999"))
		}
		if got := strings.Join(times, ", "); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestWindCarriesTheBoatsSpeedUntilThatIsStale(t *testing.T) {
	carried := func(log ...string) (knots []float64) {
		readings, _ := read(t, sentences(log...), time.Time{})
		for _, r := range readings {
			if w, ok := r.(boat.Wind); ok && w.BoatKnots != nil {
				knots = append(knots, *w.BoatKnots)
			}
		}
		return knots
	}
	got := carried(at("120000"), wind, speed, wind, "VWVHW,,T,,M,6,N,,K", at("120010"), wind, at("120011"), wind)
	if !slices.Equal(got, []float64{5, 6}) {
		t.Errorf("got %v", got)
	}
	if got := carried(append([]string{speed}, slices.Repeat([]string{wind}, 150)...)...); len(got) != 100 {
		t.Errorf("in a log without times, one speed served %d wind readings", len(got))
	}
}

func simulated(t *testing.T, seed uint64) string {
	t.Helper()
	var log strings.Builder
	if err := (simulator.Sail{Seed: seed, Duration: 5 * time.Minute}).WriteLog(&log); err != nil {
		t.Fatal(err)
	}
	return log.String()
}

func TestCopyOfALogGivesTheSameRecordsHoweverItWasSaved(t *testing.T) {
	log := simulated(t, 1)
	want, _ := read(t, log, time.Time{})
	if len(want) != 450 {
		t.Fatalf("got %d readings", len(want))
	}
	for name, c := range map[string]struct {
		text string
		bad  map[nmea.Fault]int
	}{
		"LF":          {text: strings.ReplaceAll(log, "\r", "")},
		"CR":          {text: strings.ReplaceAll(log, "\n", "")},
		"blank lines": {text: strings.ReplaceAll(log, "\n", "\n \n\n")},
		"BOM":         {text: "\ufeff" + log},
		"a title":     {"Midsummer\n" + log, map[nmea.Fault]int{nmea.NoSentence: 1}},
		"cut off":     {log + "$WIMWV,40,R,1", map[nmea.Fault]int{nmea.NoChecksum: 1}},
	} {
		got, totals := read(t, c.text, time.Time{})
		if diff := cmp.Diff(want, got) + cmp.Diff(c.bad, totals.Bad); diff != "" {
			t.Errorf("%s: %.500s", name, diff)
		}
	}
	if grown, _ := read(t, log+sentences(wind), time.Time{}); !cmp.Equal(want, grown[:len(grown)-1]) {
		t.Error("a log's records changed when it grew")
	}
	if other, _ := read(t, simulated(t, 2), time.Time{}); origin(other[0]).Source == origin(want[0]).Source {
		t.Error("two logs of the same hours are one source")
	}
}

func TestSummaryAccountsForEveryLine(t *testing.T) {
	good := sentences(wind, wind, "WIMWV,40,T,12,N,A", speed, fixAt("120000"), "WIMWV,,R,,N,V", at("120000"), "WIMWV,x,R,1,N,A")
	_, totals := read(t, good+"title\n\n$WIMWV*00\n$WIMWV*01\n$WIM\n"+strings.Repeat("x", 5000), time.Time{})
	const want = `lines 13 wind 3 (2 apparent, 1 true) speed 1 gps 1 void 1 ignored 1 ` +
		`bad 6 (1 too_long, 1 no_sentence, 1 no_checksum, 2 bad_checksum, 1 bad_field)`
	if got := strings.Join(strings.Fields(totals.String()), " "); got != want {
		t.Errorf("got %s", got)
	}
}

func TestSourceThatCannotBeReadIsRefusedWithTheCause(t *testing.T) {
	for name, want := range map[string]string{
		write(t, "\r\n"):                   "the file is empty",
		write(t, "time,speed\n1,2\n"):      "no line is an NMEA 0183 sentence",
		write(t, "$WIMWV,40,R,12,N,A\n"):   "no_checksum",
		filepath.Join(t.TempDir(), "none"): "no such file",
		t.TempDir():                        "must be a file",
		"localhost:10110":                  "write tcp://localhost:10110",
		"udp://localhost:10110":            "must be tcp://HOST:PORT",
		"tcp://localhost":                  "must be tcp://HOST:PORT",
		"tcp://localhost:70000":            "must be tcp://HOST:PORT",
	} {
		if _, err := reader.Open(name, time.Time{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}
