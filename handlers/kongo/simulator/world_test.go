package simulator

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/headwater/headwater/handlers/kongo/reference"
)

// play returns the world's events as JSON, and the reference pass over them.
func play(t *testing.T, w World) (values []string, pass reference.Pass) {
	t.Helper()
	for e := range w.Events() {
		value, err := json.Marshal(e)
		if err != nil {
			t.Fatal(err)
		}
		values = append(values, string(value))
		pass.Apply(e.Type(), []byte(e.Key()), value)
	}
	return values, pass
}

func TestTheSeedDecidesTheEvents(t *testing.T) {
	world := World{Warehouses: 3, Trucks: 4, Goods: 50, Rounds: 3, Seed: 1}
	first, _ := play(t, world)
	if again, _ := play(t, world); !slices.Equal(first, again) {
		t.Error("one seed gave two sets of events")
	}
	world.Seed = 2
	if other, _ := play(t, world); slices.Equal(first, other) {
		t.Error("two seeds gave the same events")
	}
}

func TestAWorldBreaksEveryRuleWithValidEventsOfUniqueIDs(t *testing.T) {
	values, pass := play(t, World{Warehouses: 5, Trucks: 20, Goods: 600, Rounds: 30, Seed: 1})
	ids := map[string]bool{}
	for _, value := range values {
		var e struct{ ID string }
		if err := json.Unmarshal([]byte(value), &e); err != nil {
			t.Fatal(err)
		}
		ids[e.ID] = true
	}
	if len(ids) != len(values) || pass.DeadLetters != 0 {
		t.Errorf("%d events have %d ids, and %d are invalid", len(values), len(ids), pass.DeadLetters)
	}

	broken := map[string]bool{}
	for _, v := range pass.Violations {
		broken[v.Rule] = true
	}
	want := []string{
		"duplicate-load", "edible-medicinal", "expired", "fragile-bulky", "hazardous-edible", "hazardous-hazardous",
		"hazardous-medicinal", "humidity", "light", "missing-goods", "overload", "shock", "temperature", "vibration",
	}
	if got := slices.Sorted(maps.Keys(broken)); !slices.Equal(got, want) {
		t.Errorf("broke %q, want %q", got, want)
	}
}

func TestAWorldMayLackTrucksGoodsOrRounds(t *testing.T) {
	const sensorsPerSite = 20
	for world, want := range map[World]int{
		{Warehouses: 2, Trucks: 3}:            5,
		{Warehouses: 1, Rounds: 2}:            1 + 2*sensorsPerSite,
		{Warehouses: 1, Trucks: 1, Rounds: 1}: 2 + 2*sensorsPerSite,
	} {
		if values, _ := play(t, world); len(values) != want {
			t.Errorf("%+v has %d events, want %d", world, len(values), want)
		}
	}
}
