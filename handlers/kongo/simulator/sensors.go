package simulator

import (
	"math"
	"math/rand/v2"

	"github.com/headwater/headwater/handlers/kongo"
)

// thermostats are the temperatures that sites are set to, in °C.
var thermostats = []float64{-24, 5, 11, 20, 20, 20}

// sensors are fitted to every site. Those with a rule break it now and then.
var sensors = []sensor{
	{kongo.Temp, aroundThermostat(4)},
	{kongo.Humidity, between(20, 62)},
	{kongo.Illuminance, between(0, 520)},
	{kongo.Acceleration, whenDriving(between(0, 5.3))},
	{kongo.VibrationDisplacement, whenDriving(between(0, 10.3))},
	{kongo.VibrationVelocity, whenDriving(between(0, 103))},
	{"ozone", between(0, 0.2)},
	{"particles", between(0, 150)},
	{"toxicGas", between(0, 10)},
	{"smoke", between(0, 5)},
	{"carbonMonoxide", between(0, 30)},
	{"carbonDioxide", between(400, 1500)},
	{"nitrogenDioxide", between(0, 1)},
	{"sulfurDioxide", between(0, 2)},
	{"methane", between(0, 50)},
	{"oxygen", between(19.5, 22)},
	{"pressure", between(950, 1050)},
	{"noise", between(30, 95)},
	{"ultraviolet", between(0, 3)},
	{"airflow", between(0, 4)},
}

type sensor struct {
	metric  kongo.Metric
	measure measure
}

type measure func(*rand.Rand, *site) float64

// read rounds to a sensor's precision, which also lands readings on a rule's very limit.
func (s sensor) read(random *rand.Rand, at *site) float64 {
	return math.Round(s.measure(random, at)*10) / 10
}

func between(low, high float64) measure {
	return func(random *rand.Rand, _ *site) float64 { return low + random.Float64()*(high-low) }
}

func aroundThermostat(drift float64) measure {
	offset := between(-drift, drift)
	return func(random *rand.Rand, at *site) float64 { return at.thermostat + offset(random, at) }
}

func whenDriving(m measure) measure {
	return func(random *rand.Rand, at *site) float64 {
		if at.kind != kongo.Truck {
			return 0
		}
		return m(random, at)
	}
}
