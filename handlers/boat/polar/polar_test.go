package polar_test

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"math"
	"math/cmplx"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/handlers/boat"
	"github.com/headwater/headwater/handlers/boat/polar"
	"github.com/headwater/headwater/listener/listenertest"
)

type service struct {
	*listenertest.App
	t   *testing.T
	mux *http.ServeMux
}

func start(t *testing.T) *service {
	s := &service{t: t}
	s.App = listenertest.New(t, polar.Module, fx.Populate(&s.mux))
	return s
}

// sail sends the apparent wind of a boat at that speed in that true wind.
func (s *service) sail(source string, seq int, windKnots, angle, boatKnots float64) {
	felt := cmplx.Rect(windKnots, angle*math.Pi/180) + complex(boatKnots, 0)
	s.Send(boat.WindTopic, boat.Key, boat.Wind{
		Origin:    boat.Origin{Time: time.Unix(1e9, 0), Source: source, Seq: int64(seq)},
		Reference: boat.Apparent, Angle: math.Mod(cmplx.Phase(felt)*180/math.Pi+360, 360), Knots: cmplx.Abs(felt), BoatKnots: &boatKnots,
	})
}

func (s *service) get(path string) []byte {
	s.t.Helper()
	response := httptest.NewRecorder()
	s.mux.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
	if response.Code != http.StatusOK {
		s.t.Fatalf("%s: %d %s", path, response.Code, response.Body)
	}
	return response.Body.Bytes()
}

func (s *service) requireCells(want ...polar.Cell) {
	s.t.Helper()
	var got []polar.Cell
	if err := json.Unmarshal(s.get("/polar.json"), &got); err != nil || !slices.Equal(got, want) {
		s.t.Fatalf("got %+v (%v), want %+v", got, err, want)
	}
}

var reach = polar.Bin{WindKnots: 12, Angle: 90}

func TestBinHasTheHighPercentileOfBothTacksOnceItIsThickEnough(t *testing.T) {
	s := start(t)
	for i := 1; i <= 20; i++ {
		s.sail("feed", i, []float64{11.1, 12.9}[i%2], []float64{85.5, -94.5}[i%2], 7.1-float64(i)/10)
		switch i {
		case 9:
			s.requireCells(polar.Cell{Bin: reach, Samples: 9})
		case 10:
			s.requireCells(polar.Cell{Bin: reach, Samples: 10, Knots: 6.9})
		}
	}
	s.requireCells(polar.Cell{Bin: reach, Samples: 20, Knots: 6.8})
	if got := string(s.get("/polar.pol")); got != "TWA\\TWS\t12\n90\t6.8\n" {
		t.Errorf("the table is %q", got)
	}
	if svg := s.get("/polar.svg"); xml.Unmarshal(svg, new(struct{})) != nil || !bytes.Contains(svg, []byte(">12 kn")) {
		t.Errorf("the plot is not XML with a curve for 12 knots:\n%s", svg)
	}
}

func TestOnlySailingIsSampled(t *testing.T) {
	s := start(t)
	s.sail("feed", 1, 12, 90, 0.4)
	s.sail("feed", 2, 12, 20, 6)
	s.sail("feed", 3, 0.5, 90, 6)
	s.sail("feed", 4, 70, 90, 6)
	origin := boat.Origin{Time: time.Now(), Source: "feed", Seq: 5}
	s.Send(boat.WindTopic, boat.Key, boat.Wind{Origin: origin, Reference: boat.Apparent, Angle: 90, Knots: 12})
	s.Send(boat.WindTopic, boat.Key, boat.Wind{Origin: origin, Reference: boat.True, Angle: 90, Knots: 12, BoatKnots: new(6.0)})
	s.requireCells()
	if letters := s.DeadLetters(boat.WindTopic); len(letters) > 0 {
		t.Errorf("a dead letter: %+v", letters[0].Failure())
	}
	if !strings.Contains(string(s.get("/polar.svg")), "No bin has 10 samples yet") {
		t.Error("an empty plot does not say why")
	}
}

func TestLogCountsOnceHoweverOftenItIsRead(t *testing.T) {
	s := start(t)
	// An interrupted reading, and then two whole ones at the same time.
	for _, seq := range []int{1, 2, 1, 1, 2, 3, 2, 3, 4, 4} {
		s.sail("log-a", seq, 12, 90, 6)
	}
	s.requireCells(polar.Cell{Bin: reach, Samples: 4})
	s.sail("log-b", 1, 12, 90, 6)
	// A feed's numbers start again with its reader.
	s.sail("tcp://mast:1", 1, 12, 90, 6)
	s.sail("tcp://mast:1", 1, 12, 90, 6)
	s.requireCells(polar.Cell{Bin: reach, Samples: 7})
}

func TestOnlyTheLatestThousandLogsAreRemembered(t *testing.T) {
	s := start(t)
	for i := range 1002 {
		s.sail(fmt.Sprint("log-", i), 1, 12, 90, 6)
	}
	logs := listenertest.Map[string, struct{}](s.App, "logs", boat.Key)
	_, second := logs["log-1"]
	if _, third := logs["log-2"]; len(logs) != 1000 || second || !third {
		t.Errorf("%d logs are remembered; the second: %t, the third: %t", len(logs), second, third)
	}
}
