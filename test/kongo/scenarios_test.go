package kongo

import (
	"fmt"
	"slices"
)

const maxInt64 = "9223372036854775807"

// scenarios are worked out from the contract, not from either implementation.
// Each one's name is also its location.
var scenarios = map[string][]step{
	"temperature bounds are allowed": {
		warehouse(), load("unclassed"),
		loadKept("frozen"), loadKept("cold"), loadKept("cool"), loadKept("room"), loadKept("ambient"),
		reading("temp", -273).harms("temperature", "ambient", "cold", "cool", "room"),
		reading("temp", -20).harms("temperature", "ambient", "cold", "cool", "room"),
		reading("temp", -19.9).harms("temperature", "ambient", "cold", "cool", "frozen", "room"),
		reading("temp", 0).harms("temperature", "ambient", "cold", "cool", "frozen", "room"),
		reading("temp", 0.9).harms("temperature", "ambient", "cold", "cool", "frozen", "room"),
		reading("temp", 1).harms("temperature", "cold", "cool", "frozen", "room"),
		reading("temp", 1.9).harms("temperature", "cold", "cool", "frozen", "room"),
		reading("temp", 2).harms("temperature", "cool", "frozen", "room"),
		reading("temp", 7.9).harms("temperature", "cool", "frozen", "room"),
		reading("temp", 8).harms("temperature", "frozen", "room"),
		reading("temp", 8.1).harms("temperature", "cold", "frozen", "room"),
		reading("temp", 14.9).harms("temperature", "cold", "frozen", "room"),
		reading("temp", 15).harms("temperature", "cold", "frozen"),
		reading("temp", 15.1).harms("temperature", "cold", "cool", "frozen"),
		reading("temp", 25).harms("temperature", "cold", "cool", "frozen"),
		reading("temp", 25.1).harms("temperature", "cold", "cool", "frozen", "room"),
		reading("temp", 30).harms("temperature", "cold", "cool", "frozen", "room"),
		reading("temp", 30.1).harms("temperature", "ambient", "cold", "cool", "frozen", "room"),
	},
	"only perishables expire and only on a temp reading": {
		warehouse(), load("undated", "perishable"),
		loadGoods(`"tag":"milk","weight_kg":1,"categories":["perishable"],"temperature":"cold","use_by":"2026-03-01T13:00:00+01:00"`),
		loadGoods(`"tag":"rice","weight_kg":1,"categories":["edible"],"use_by":"2020-01-01T00:00:00Z"`),
		reading("temp", 5).at("2026-03-01T11:59:59.999Z"),
		reading("temp", 5).at(noon).harms("expired", "milk"),
		reading("humidity", 10).at("2027-01-01T00:00:00Z"),
		reading("temp", 9).at("2026-03-02T00:00:00.500+00:00").harms("temperature", "milk").harms("expired", "milk"),
	},
	"thresholds and the categories that they harm": {
		warehouse(), load("none"), load("p", "perishable"), load("h", "hazardous"), load("f", "fragile"),
		load("e", "edible"), load("m", "medicinal"), load("b", "bulky"), load("d", "dry"), load("pp", "perishable", "dry", "perishable"),
		reading("humidity", 60),
		reading("humidity", 60.1).harms("humidity", "d", "e", "m", "p", "pp"),
		reading("illuminance", 500),
		reading("illuminance", 500.1).harms("light", "m", "p", "pp"),
		reading("acceleration", 4.9),
		reading("acceleration", 5).harms("shock", "f"),
		reading("vibrationDisplacement", 9.9),
		reading("vibrationDisplacement", 10).harms("vibration", "f"),
		reading("vibrationVelocity", 99.9),
		reading("vibrationVelocity", 100).harms("vibration", "f"),
		reading("ozone", 1e9),
	},
	"a reading applies to the goods there now": {
		truck("100"),
		reading("acceleration", 9),
		load("g-9", "fragile"), load("g-10", "fragile"),
		reading("acceleration", 9).harms("shock", "g-10", "g-9"),
		unload("g-10"),
		reading("acceleration", 9).harms("shock", "g-9"),
		unload("g-9"),
		reading("acceleration", 9),
	},
	"pairs clash in either order": {
		truck("100"),
		load("f1", "fragile"),
		load("b", "bulky").clashes("fragile-bulky", "b", "f1"),
		load("f2", "fragile").clashes("fragile-bulky", "f2", "b"),
		load("fb", "fragile", "bulky").clashes("fragile-bulky", "fb", "b", "f1", "f2"),
		load("h1", "hazardous"),
		load("e", "edible").clashes("hazardous-edible", "e", "h1"),
		load("m", "medicinal").clashes("hazardous-medicinal", "m", "h1").clashes("edible-medicinal", "m", "e"),
		load("h2", "hazardous").clashes("hazardous-edible", "h2", "e").clashes("hazardous-medicinal", "h2", "m").clashes("hazardous-hazardous", "h2", "h1"),
		unload("h1"), unload("h2"),
		load("e2", "edible").clashes("edible-medicinal", "e2", "m"),
		load("pd", "perishable", "dry"),
	},
	"goods do not clash with themselves": {
		truck("100"), load("all", "fragile", "bulky", "hazardous", "edible", "medicinal"),
	},
	"a warehouse stores anything": {
		event("location.register", `"kind":"warehouse","max_load_kg":1`),
		load("a", "fragile", "hazardous"), load("b", "bulky", "hazardous", "edible"), loadWeighing("c", "1000000"),
	},
	"a truck may be full but not more": {
		truck("100"), loadWeighing("a", "60"), loadWeighing("b", "40"), loadWeighing("c", "0"),
		loadWeighing("d", "1").overloads("d", "101"),
		loadWeighing("e", "0").overloads("e", "101"),
		unload("b"),
		loadWeighing("f", "39.0"),
		loadWeighing("g", "1e1").overloads("g", "110"),
	},
	"one load can clash and overload": {
		truck("1.5"), load("a", "fragile"),
		load("b", "bulky").clashes("fragile-bulky", "b", "a").overloads("b", "2"),
	},
	"a total does not overflow": {
		truck(maxInt64), loadWeighing("a", maxInt64),
		loadWeighing("b", "1").overloads("b", "9223372036854775808"),
		loadWeighing("c", maxInt64).overloads("c", "18446744073709551615"),
		unload("a"), unload("b"), loadWeighing("d", "0"),
	},
	"registering again changes the limit and keeps the goods": {
		truck("100"), loadWeighing("a", "80"),
		truck("0"),
		loadWeighing("b", "1").overloads("b", "81"),
		truck("82"), loadWeighing("c", "1"), unload("a"),
	},
	"inventory mistakes change nothing": {
		truck("2"), load("a", "hazardous"),
		loadGoods(`"tag":"a","weight_kg":50,"categories":["hazardous","fragile"]`).miscounts("duplicate-load", "a"),
		reading("acceleration", 9),
		load("b"), unload("a"),
		unload("a").miscounts("missing-goods", "a"),
		unload("never").miscounts("missing-goods", "never"),
		loadWeighing("c", "2").overloads("c", "3"),
	},
	"unknown fields are ignored": {
		event("location.register", `"kind":"warehouse","colour":{"r":1}`),
		loadGoods(`"tag":"a","weight_kg":1,"categories":["dry"],"temperature":null,"use_by":null,"owner":7`),
		event("sensor", `"metric":"humidity","value":99,"goods":"n/a","tag":5`).harms("humidity", "a"),
	},
	"events before the registration are refused": {
		load("a").refused(), unload("a").refused(), reading("ozone", 1).refused(),
		event("location.register", `"kind":"truck"`).refused(),
		event("location.register", `"kind":"truck","max_load_kg":-1`).refused(),
		event("location.register", `"kind":"ship","max_load_kg":1`).refused(),
		event("location.register", `"max_load_kg":1`).refused(),
		load("a").refused(),
		warehouse(),
		unload("a").miscounts("missing-goods", "a"),
	},
	"bad records change nothing and hold nothing up": {
		truck("1"), loadKept("room"),
		event("", `"tag":"room"`).refused(),
		event("rfid.teleport", `"tag":"room"`).refused(),
		raw("rfid.unload", "").refused(),
		step{eventType: "rfid.unload", null: true}.refused(),
		raw("rfid.unload", "null").refused(),
		raw("rfid.unload", "[]").refused(),
		raw("rfid.unload", "\xff\xfe not JSON").refused(),
		raw("rfid.unload", `{"id":"$ID","location":"$HERE","time":"$TIME","tag":"room"`).refused(),
		raw("rfid.unload", `{"id":"$ID","location":"$HERE","time":"$TIME","tag":"room"} more`).refused(),
		raw("rfid.unload", `{"location":"$HERE","time":"$TIME","tag":"room"}`).refused(),
		raw("rfid.unload", `{"id":"$ID","time":"$TIME","tag":"room"}`).refused(),
		raw("rfid.unload", `{"id":"$ID","location":"$HERE","tag":"room"}`).refused(),
		raw("rfid.unload", `{"id":"$ID","location":"elsewhere","time":"$TIME","tag":"room"}`).refused(),
		unload("room").at("yesterday").refused(),
		event("rfid.unload", `"tags":["room"]`).refused(),
		event("sensor", `"metric":"temp"`).refused(),
		event("sensor", `"metric":"temp","value":null`).refused(),
		event("sensor", `"metric":"temp","value":"0"`).refused(),
		event("sensor", `"value":0`).refused(),
		event("rfid.load", `"tag":"x"`).refused(),
		loadGoods(`"weight_kg":1,"categories":[]`).refused(),
		loadGoods(`"tag":"x","categories":[]`).refused(),
		loadGoods(`"tag":"x","weight_kg":1`).refused(),
		loadGoods(`"tag":"x","weight_kg":1,"categories":[],"use_by":"soon"`).refused(),
		loadWeighing("x", "-1").refused(),
		loadWeighing("x", "1.5").refused(),
		loadWeighing("x", `"1"`).refused(),
		loadWeighing("x", "1e999999").refused(),
		load("x", "dry", "radioactive").refused(),
		loadKept("lukewarm").refused(),
		loadGoods(`"tag":"x","weight_kg":1,"categories":[],"temperature":""`).refused(),
		reading("temp", 0).harms("temperature", "room"),
		loadWeighing("x", "1").overloads("x", "2"),
	},
	"a long list is split after 5000 tags": longList(),
}

func longList() []step {
	steps, tags := []step{warehouse()}, []string{}
	for i := range 5001 {
		tags = append(tags, fmt.Sprintf("g-%04d", i))
	}
	for _, tag := range slices.Backward(tags) {
		steps = append(steps, load(tag, "dry"))
	}
	return append(steps,
		reading("humidity", 61).harms("humidity", tags[:5000]...).harms("humidity", tags[5000]),
		unload(tags[0]),
		reading("humidity", 61).harms("humidity", tags[1:]...),
	)
}
