package boat

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/handlers/boat/nmea"
	"github.com/headwater/headwater/internal/testkit/harness"
)

func TestEveryQueryOfTheDashboardGivesData(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("../../deployments/boat-dashboard.json")
	must(t, err)
	type query struct{ Type, Query string }
	var dashboard struct {
		Templating struct{ List []query }
		Panels     []struct {
			Title   string
			Targets []query
		}
	}
	must(t, json.Unmarshal(text, &dashboard))

	db, k := startInfluxd(t), harness.NewKafka(t)
	path, _ := simulate(t, 1, 5*time.Minute)
	log, err := os.ReadFile(path)
	must(t, err)
	// The simulated instruments send no true wind of their own.
	succeed(t, k.Env(), "read", writeFile(t, append(log, nmea.Format("WIMWV,95,T,17,N,A")...)))
	serve(t, k, db.env())
	waitStored(k)

	variable := slices.IndexFunc(dashboard.Templating.List, func(q query) bool { return q.Type == "query" })
	var source string
	must(t, json.Unmarshal(db.query(dashboard.Templating.List[variable].Query)[0].Values[0][1], &source))
	// run fills in the variables as Grafana does.
	run := func(q, source string) []series {
		return db.query(strings.NewReplacer("$source", source, "$__interval", "10s",
			"$timeFilter", "time >= '2026-06-20T21:00:00Z' AND time <= '2026-06-20T23:00:00Z'").Replace(q))
	}
	var titles []string
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			titles = append(titles, panel.Title)
			for _, source := range []string{source, ".*"} {
				if got := run(target.Query, source); len(got) != 1 || slices.ContainsFunc(got[0].Values[0], func(v json.RawMessage) bool { return string(v) == "null" }) {
					t.Errorf("%s: %s gives %s", panel.Title, target.Query, got)
				}
			}
			if got := run(target.Query, "another"); len(got) != 0 {
				t.Errorf("%s: %s ignores the source", panel.Title, target.Query)
			}
		}
	}
	if got := slices.Compact(titles); !slices.Equal(got, []string{"Wind speed", "Wind angle", "Boat speed", "Track"}) {
		t.Errorf("the panels with queries are %q", got)
	}
}
