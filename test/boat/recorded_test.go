package boat

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/zap"

	"github.com/headwater/headwater/handlers/boat"
	"github.com/headwater/headwater/handlers/boat/nmea"
	"github.com/headwater/headwater/handlers/boat/reader"
	"github.com/headwater/headwater/internal/testkit/harness"
)

// recorded returns one of the Signal K project's sample logs, which this repository does not hold.
func recorded(t *testing.T, name string) (path string, content []byte) {
	t.Helper()
	path = filepath.Join("../../../shared/data", name)
	content, err := os.ReadFile(path)
	if os.IsNotExist(err) {
		t.Skipf("needs the recorded log %s", path)
	}
	must(t, err)
	return path, content
}

func readLog(t *testing.T, path string, visit func(boat.Reading, reader.Totals)) reader.Totals {
	t.Helper()
	log, err := reader.OpenLog(path, time.Time{})
	must(t, err)
	var counts reader.Counts
	must(t, log.Read(t.Context(), zap.NewNop(), &counts, func(r boat.Reading) error {
		visit(r, counts.Totals())
		return r.Validate()
	}))
	return counts.Totals()
}

func TestRecordedLogsGiveTheirCountsHoweverTheyAreSaved(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]reader.Totals{
		"plaka.log":             {ApparentWind: 3617, TrueWind: 3618, Speed: 7250, GPS: 7250, Void: 15, Ignored: 94250},
		"gps.log":               {GPS: 1201, Ignored: 4547},
		"n2kd-183-merrimac.log": {ApparentWind: 147, Ignored: 394},
	} {
		path, content := recorded(t, name)
		check := func(form, path string) {
			if diff := cmp.Diff(want, readLog(t, path, func(boat.Reading, reader.Totals) {})); diff != "" {
				t.Errorf("%s %s: %s", name, form, diff)
			}
		}
		check("as it is", path)
		check("with CR", writeFile(t, bytes.ReplaceAll(content, []byte("\n"), nil)))
		want.Bad = map[nmea.Fault]int{nmea.NoChecksum: 1}
		check("with LF, blank lines and a cut-off line", writeFile(t, append(bytes.ReplaceAll(content, []byte("\r"), []byte("\n")), "\n$IIMWV,33"...)))
	}
}

func TestTrueWindAgreesWithTheInstrumentsOwn(t *testing.T) {
	t.Parallel()
	path, content := recorded(t, "plaka.log")
	lines := strings.Fields(string(content))
	var angleErrors, knotsErrors []float64
	readLog(t, path, func(r boat.Reading, soFar reader.Totals) {
		wind, _ := r.(boat.Wind)
		angle, knots, ok := wind.TrueWind()
		if !ok {
			return
		}
		// The next line is the instrument's VWT: angle, L or R, knots.
		vwt := strings.Split(lines[soFar.Lines()], ",")
		ownAngle, angleErr := strconv.ParseFloat(vwt[1], 64)
		ownKnots, knotsErr := strconv.ParseFloat(vwt[3], 64)
		if vwt[0] != "$IIVWT" || angleErr != nil || knotsErr != nil {
			return
		}
		if vwt[2] == "L" {
			ownAngle = -ownAngle
		}
		angleErrors = append(angleErrors, math.Abs(math.Remainder(angle-ownAngle, 360)))
		knotsErrors = append(knotsErrors, math.Abs(knots-ownKnots))
	})
	if len(angleErrors) < 3600 {
		t.Fatalf("only %d readings were compared", len(angleErrors))
	}
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	angle, knots := median(angleErrors), median(knotsErrors)
	t.Logf("over %d readings, the medians are %.3f° and %.3f knots", len(angleErrors), angle, knots)
	if angle > 0.53 || knots > 0.045 {
		t.Error("want 0.52° and 0.04 knots")
	}
}

func TestRecordedLogIsStoredWholeAndOnceAfterAReplay(t *testing.T) {
	t.Parallel()
	path, content := recorded(t, "plaka.log")
	db, k := startInfluxd(t), harness.NewKafka(t)
	replica := serve(t, k, db.env())
	var samples []int
	for _, path := range []string{path, writeFile(t, bytes.ReplaceAll(content, []byte("\r"), nil))} {
		if output := succeed(t, k.Env(), "read", path); !strings.Contains(output, "lines 116000 wind 7235 (3617 apparent, 3618 true) speed 7250 gps 7250") {
			t.Errorf("the reader says %s", output)
		}
		waitStored(k)
		db.requirePoints(7235, 7250, 7250)
		samples = append(samples, served(t, k, replica).Samples())
	}
	if samples[0] == 0 || samples[1] != samples[0] {
		t.Errorf("the polar has %d samples, and after the replay %d", samples[0], samples[1])
	}
}
