package kongo

import (
	"errors"
	"fmt"
)

// The values of an event's event-type header.
const (
	TypeRegister = "location.register"
	TypeLoad     = "rfid.load"
	TypeUnload   = "rfid.unload"
	TypeReading  = "sensor"
)

// Event is a Register, Load, Unload or Reading.
type Event interface {
	// Type returns the value of the event-type header.
	Type() string
	// Key returns the record key, which is the location.
	Key() string
	// Validate reports everything that makes it a dead letter.
	Validate() error
}

// Envelope holds the fields of every event.
type Envelope struct {
	ID       string `json:"id"`
	Location string `json:"location"`
	Time     Time   `json:"time"`
}

// Key implements Event.
func (e Envelope) Key() string { return e.Location }

func (e Envelope) validate() error {
	return errors.Join(
		require("id", e.ID != ""),
		require("location", e.Location != ""),
		require("time", !e.Time.IsZero()),
	)
}

// Register introduces a location, or updates it and keeps its goods.
type Register struct {
	Envelope
	Kind    Kind      `json:"kind"`
	MaxLoad Kilograms `json:"max_load_kg,omitzero"`
}

// Type implements Event.
func (Register) Type() string { return TypeRegister }

// Validate implements Event.
func (e Register) Validate() error {
	var err error
	switch e.Kind {
	case Warehouse:
	case Truck:
		err = e.MaxLoad.validate("max_load_kg")
	case "":
		err = missing("kind")
	default:
		err = fmt.Errorf("kind %q is neither %s nor %s", e.Kind, Truck, Warehouse)
	}
	return errors.Join(e.validate(), err)
}

// Load says that goods entered the location.
type Load struct {
	Envelope
	Goods Goods `json:"goods"`
}

// Type implements Event.
func (Load) Type() string { return TypeLoad }

// Validate implements Event.
func (e Load) Validate() error { return errors.Join(e.validate(), e.Goods.validate()) }

// Unload says that goods left the location.
type Unload struct {
	Envelope
	Tag Tag `json:"tag"`
}

// Type implements Event.
func (Unload) Type() string { return TypeUnload }

// Validate implements Event.
func (e Unload) Validate() error { return errors.Join(e.validate(), require("tag", e.Tag != "")) }

// Metric names what a sensor measures. One without a rule is valid too.
type Metric string

// The metrics that have rules.
const (
	Temp                  Metric = "temp"
	Humidity              Metric = "humidity"
	Illuminance           Metric = "illuminance"
	Acceleration          Metric = "acceleration"
	VibrationDisplacement Metric = "vibrationDisplacement"
	VibrationVelocity     Metric = "vibrationVelocity"
)

// Reading is a measurement, which applies to the goods now at the location.
type Reading struct {
	Envelope
	Metric Metric `json:"metric"`
	// Value is a pointer because a reading without one is not a reading of 0.
	Value *float64 `json:"value"`
}

// Type implements Event.
func (Reading) Type() string { return TypeReading }

// Validate implements Event.
func (e Reading) Validate() error {
	return errors.Join(e.validate(), require("metric", e.Metric != ""), require("value", e.Value != nil))
}

// Keyed binds an event together with its record's key.
type Keyed[E Event] struct {
	Key   string `kafka:"key"`
	Event E      `kafka:"payload"`
}

// Validate refuses an event filed under another location, whose state it would change.
func (k Keyed[E]) Validate() error {
	if location := k.Event.Key(); location != k.Key {
		return fmt.Errorf("location %q differs from the record's key %q", location, k.Key)
	}
	return nil
}

func require(field string, present bool) error {
	if present {
		return nil
	}
	return missing(field)
}

func missing(field string) error { return fmt.Errorf("%s is missing", field) }
