package simulator

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/headwater/headwater/handlers/kongo"
)

const (
	maxGoodsPerTrip = 8
	// readerFaults is the share of tag reads that are reported twice.
	readerFaults = 0.002
	// phase is a third of a round: loading, driving or unloading.
	phase = 20 * time.Minute
)

var epoch = time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)

type site struct {
	name  string
	kind  kongo.Kind
	goods []kongo.Goods
	// thermostat is the temperature that it tries to hold, in °C.
	thermostat float64
	// dock is the warehouse at which a truck stands.
	dock *site
}

// simulation is a world in motion. Its methods append to events.
type simulation struct {
	random             *rand.Rand
	seed               int64
	now                time.Time
	warehouses, trucks []*site
	events             []kongo.Event
	serial             int
}

func newSimulation(w World) *simulation {
	s := &simulation{random: rand.New(rand.NewPCG(uint64(w.Seed), 0)), seed: w.Seed, now: epoch}
	for i := range w.Warehouses {
		s.warehouses = append(s.warehouses, s.register(kongo.Warehouse, i, kongo.Kilograms{}))
	}
	for i := range w.Trucks {
		truck := s.register(kongo.Truck, i, kongo.Kg(500+50*s.random.Int64N(11)))
		truck.dock = pick(s.random, s.warehouses)
		s.trucks = append(s.trucks, truck)
	}
	for i := range w.Goods {
		warehouse := pick(s.random, s.warehouses)
		s.load(warehouse, newGoods(s.random, i, warehouse.thermostat))
	}
	return s
}

func (s *simulation) playRound() {
	s.now = s.now.Add(phase)
	for _, truck := range s.trucks {
		for range min(1+s.random.IntN(maxGoodsPerTrip), len(truck.dock.goods)) {
			s.move(truck.dock, truck)
		}
	}

	s.now = s.now.Add(phase)
	for _, sites := range [][]*site{s.warehouses, s.trucks} {
		for _, at := range sites {
			for _, sensor := range sensors {
				value := sensor.read(s.random, at)
				s.events = append(s.events, kongo.Reading{Envelope: s.envelope(at), Metric: sensor.metric, Value: &value})
			}
		}
	}

	// Some goods stay aboard, so that a truck's state outlives the round.
	s.now = s.now.Add(phase)
	for _, truck := range s.trucks {
		truck.dock = pick(s.random, s.warehouses)
		for stay := s.random.IntN(3); len(truck.goods) > stay; {
			s.move(truck, truck.dock)
		}
	}
}

func (s *simulation) register(kind kongo.Kind, index int, maxLoad kongo.Kilograms) *site {
	at := &site{name: fmt.Sprintf("%s-%d", kind, index), kind: kind, thermostat: pick(s.random, thermostats)}
	s.events = append(s.events, kongo.Register{Envelope: s.envelope(at), Kind: kind, MaxLoad: maxLoad})
	return at
}

// move takes any one of the goods from a site that has some.
func (s *simulation) move(from, to *site) {
	i, last := s.random.IntN(len(from.goods)), len(from.goods)-1
	goods := from.goods[i]
	from.goods[i] = from.goods[last]
	from.goods = from.goods[:last]
	for range s.reads() {
		s.events = append(s.events, kongo.Unload{Envelope: s.envelope(from), Tag: goods.Tag})
	}
	s.load(to, goods)
}

func (s *simulation) load(at *site, goods kongo.Goods) {
	at.goods = append(at.goods, goods)
	for range s.reads() {
		s.events = append(s.events, kongo.Load{Envelope: s.envelope(at), Goods: goods})
	}
}

// reads returns how many times a reader reports a passing tag.
func (s *simulation) reads() int {
	if s.random.Float64() < readerFaults {
		return 2
	}
	return 1
}

func (s *simulation) envelope(at *site) kongo.Envelope {
	s.serial++
	return kongo.Envelope{ID: fmt.Sprintf("s%d-e%d", s.seed, s.serial), Location: at.name, Time: kongo.At(s.now)}
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }
