package kongo

import (
	"encoding/json"
	"testing"
)

// A replica that takes over a partition knows only what JSON has kept.
func TestStateSurvivesTheChangelog(t *testing.T) {
	requireRoundTrip[Location](t, `{"kind":"warehouse"}`)
	requireRoundTrip[Location](t, `{"kind":"truck","max_load_kg":0,"load_kg":0}`)
	requireRoundTrip[Location](t, `{"kind":"truck","max_load_kg":999.75,"load_kg":18446744073709551615}`)
	requireRoundTrip[Goods](t, `{"tag":"a","weight_kg":0,"categories":[]}`)
	requireRoundTrip[Goods](t, `{"tag":"a","weight_kg":40,"categories":["perishable"],"temperature":"cool","use_by":"0001-01-01T00:00:00Z"}`)
}

func requireRoundTrip[T Location | Goods](t *testing.T, stored string) {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(stored), &value); err != nil {
		t.Fatalf("%s: %v", stored, err)
	}
	if again, err := json.Marshal(value); err != nil || string(again) != stored {
		t.Errorf("%s became %s, error %v", stored, again, err)
	}
}
