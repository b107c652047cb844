package influx_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/handlers/boat"
	"github.com/headwater/headwater/handlers/boat/influx"
	"github.com/headwater/headwater/listener/listenertest"
)

// server stands in for InfluxDB, for the answers that a real one is hard to get to give.
type server struct {
	mu     sync.Mutex
	stored string
	// refuse answers a write and returns true, or lets it be stored.
	refuse func(w http.ResponseWriter, lines string) bool
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if body, _ := io.ReadAll(r.Body); s.refuse == nil || !s.refuse(w, string(body)) {
		s.stored += string(body)
		w.WriteHeader(http.StatusNoContent)
	}
}

func (s *server) start(t *testing.T) *listenertest.App {
	web := httptest.NewServer(s)
	t.Cleanup(web.Close)
	return listenertest.New(t, influx.Module, app.Env(map[string]string{"INFLUX_URL": web.URL}))
}

func (s *server) lines() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stored
}

func origin(seq int64) boat.Origin {
	return boat.Origin{Time: time.Unix(100, 0), Source: "s", Seq: seq}
}

func TestPointHasFloatsEscapedTagsAndNoFieldForNoReading(t *testing.T) {
	var s server
	a := s.start(t)
	odd := origin(7)
	odd.Source, odd.Talker = "a b,c=d", "GP"
	a.Send(boat.GPSTopic, boat.Key, boat.Fix{Origin: odd, Latitude: 57, Longitude: -3.5, Knots: new(0.0)})
	a.Advance(time.Second)
	a.Send(boat.WindTopic, boat.Key, boat.Wind{Origin: origin(1), Reference: boat.Apparent, Knots: 15, BoatKnots: new(5.0)})
	a.Advance(time.Second)
	const want = `gps,source=a\ b\,c\=d,talker=GP latitude=57,longitude=-3.5,knots=0 100000000007
wind,reference=apparent,source=s angle=0,knots=15,true_angle=0,true_knots=10 100000000001
`
	if got := s.lines(); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestAnswerThatBlamesNoPointIsWaitedOut(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusFound, http.StatusBadRequest, http.StatusUnauthorized, http.StatusNotFound, http.StatusInternalServerError} {
		refusals := 15
		s := server{refuse: func(w http.ResponseWriter, _ string) bool {
			if refusals--; refusals >= 0 {
				w.Header().Set("Location", "/login")
				w.WriteHeader(status)
			}
			return refusals >= 0
		}}
		a := s.start(t)
		a.Send(boat.SpeedTopic, boat.Key, boat.Speed{Origin: origin(1), Knots: 5})
		a.Advance(5 * time.Minute)
		if letters := a.DeadLetters(boat.SpeedTopic); len(letters) > 0 || !strings.Contains(s.lines(), "knots=5") {
			t.Errorf("after %d there are %d dead letters, and stored is %q", status, len(letters), s.lines())
		}
	}
}

func TestBatchThatIsTooLargeIsSplit(t *testing.T) {
	s := server{refuse: func(w http.ResponseWriter, lines string) bool {
		large := strings.Count(lines, "\n") > 2
		if large {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		}
		return large
	}}
	a := s.start(t)
	for seq := range int64(7) {
		a.Send(boat.SpeedTopic, boat.Key, boat.Speed{Origin: origin(seq + 1), Knots: 5})
	}
	a.Advance(time.Second)
	if got := strings.Count(s.lines(), "\n"); got != 7 {
		t.Errorf("%d of 7 points are stored", got)
	}
}
