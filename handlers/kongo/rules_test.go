package kongo

// Every rule's boundaries are scenarios in test/kongo, which hold both this
// service and the reference pass to them. Here is what those cannot see.

import (
	"testing"
)

func TestOnlyAReadingThatTriggersARuleLooksAtTheGoods(t *testing.T) {
	for _, tc := range []struct {
		metric Metric
		value  float64
		looks  bool
	}{
		{"ozone", 1e9, false},
		{Humidity, 60, false},
		{Humidity, 60.1, true},
		{Illuminance, 500, false},
		{Illuminance, 500.1, true},
		{Acceleration, 4.9, false},
		{Acceleration, 5, true},
		{VibrationDisplacement, 9.9, false},
		{VibrationDisplacement, 10, true},
		{VibrationVelocity, 99.9, false},
		{VibrationVelocity, 100, true},
		{Temp, 20, true},
	} {
		looked := false
		checkReading(Reading{Metric: tc.metric, Value: &tc.value}, func(func(Tag, Goods) bool) { looked = true })
		if looked != tc.looks {
			t.Errorf("%s %v: looked at the goods: %t, want %t", tc.metric, tc.value, looked, tc.looks)
		}
	}
}

func TestLoadingGoodsThatCannotClashDoesNotLookAtThoseAboard(t *testing.T) {
	checkColocation(Load{Goods: Goods{Categories: []Category{Dry, Perishable}}}, func(func(Tag, Goods) bool) {
		t.Error("looked at the goods aboard")
	})
}
