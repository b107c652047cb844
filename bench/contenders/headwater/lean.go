package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/handlers/kongo"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

// leanModule is Kongo as the contender on Kafka Streams has it: weights have 64 bits, and the state has only numbers.
func leanModule(options []listener.Option, violations string) fx.Option {
	return listener.For(newLean, append(options,
		listener.Emits[finding](violations),
		state.Keep[place]("location"),
		state.KeepMap[string, stowed]("goods"),
		listener.On(kongo.TypeRegister, (*lean).register),
		listener.On(kongo.TypeLoad, (*lean).load),
		listener.On(kongo.TypeUnload, (*lean).unload),
		listener.On(kongo.TypeReading, (*lean).sense),
	)...)
}

type (
	keyed struct {
		Key   string `kafka:"key"`
		Event event  `kafka:"payload"`
	}
	event struct {
		ID       string   `json:"id"`
		Location string   `json:"location"`
		Time     string   `json:"time"`
		Kind     string   `json:"kind"`
		MaxLoad  *int64   `json:"max_load_kg"`
		Goods    *tagged  `json:"goods"`
		Tag      string   `json:"tag"`
		Metric   string   `json:"metric"`
		Value    *float64 `json:"value"`
	}
	tagged struct {
		Tag         string     `json:"tag"`
		Weight      *int64     `json:"weight_kg"`
		Categories  []string   `json:"categories"`
		Temperature string     `json:"temperature"`
		UseBy       *time.Time `json:"use_by"`
	}
	finding struct {
		Event    string   `json:"event"`
		Location string   `json:"location"`
		Time     string   `json:"time"`
		Rule     string   `json:"rule"`
		Goods    []string `json:"goods"`
		Subject  string   `json:"subject,omitempty"`
		Load     int64    `json:"load_kg,omitempty"`
	}
	place struct {
		Truck         bool
		MaxLoad, Load int64
	}
	stowed struct {
		Weight, UseBy     int64
		Categories, Class int8
	}
)

var errInvalid = listener.Permanent(errors.New("a field is missing or invalid, or the location was never registered"))

type lean struct {
	meter    *meter.Meter
	places   state.Value[place]
	goods    state.Map[string, stowed]
	findings listener.Output[finding]
}

func newLean(m *meter.Meter, places state.Value[place], goods state.Map[string, stowed], findings listener.Output[finding]) *lean {
	return &lean{m, places, goods, findings}
}

// begin checks what all events have.
func (l *lean) begin(ctx context.Context, r *keyed) (here place, at time.Time, registered, valid bool) {
	at, err := time.Parse(time.RFC3339, r.Event.Time)
	here, registered = l.places.Get(ctx)
	return here, at, registered, err == nil && r.Event.ID != "" && r.Event.Location == r.Key
}

func (l *lean) register(ctx context.Context, r keyed) error {
	defer l.meter.Handled(r.Event.ID)
	here, _, _, valid := l.begin(ctx, &r)
	if here.Truck = r.Event.Kind == "truck"; !valid || here.Truck && r.Event.MaxLoad == nil || !here.Truck && r.Event.Kind != "warehouse" {
		return errInvalid
	} else if here.Truck {
		here.MaxLoad = *r.Event.MaxLoad
	}
	return l.places.Set(ctx, here)
}

func (l *lean) load(ctx context.Context, r keyed) (err error) {
	defer l.meter.Handled(r.Event.ID)
	here, _, registered, valid := l.begin(ctx, &r)
	loaded, known := stow(r.Event.Goods)
	if !registered || !valid || !known {
		return errInvalid
	}
	tag := r.Event.Goods.Tag
	if _, aboard := l.goods.Get(ctx, tag); aboard {
		return l.report(ctx, &r.Event, kongo.TypeInventory, finding{Rule: "duplicate-load", Goods: []string{tag}})
	}
	if here.Load += loaded.Weight; here.Truck {
		if err = l.scan(ctx, &r.Event, kongo.TypeColocation, rulesForLoading(loaded), tag); err == nil && here.Load > here.MaxLoad {
			err = l.report(ctx, &r.Event, kongo.TypeOverload, finding{Rule: "overload", Goods: []string{tag}, Load: here.Load})
		}
	}
	return errors.Join(err, l.goods.Put(ctx, tag, loaded), l.places.Set(ctx, here))
}

func (l *lean) unload(ctx context.Context, r keyed) error {
	defer l.meter.Handled(r.Event.ID)
	here, _, registered, valid := l.begin(ctx, &r)
	if !registered || !valid || r.Event.Tag == "" {
		return errInvalid
	}
	left, aboard := l.goods.Get(ctx, r.Event.Tag)
	if !aboard {
		return l.report(ctx, &r.Event, kongo.TypeInventory, finding{Rule: "missing-goods", Goods: []string{r.Event.Tag}})
	}
	here.Load -= left.Weight
	return errors.Join(l.goods.Delete(ctx, r.Event.Tag), l.places.Set(ctx, here))
}

func (l *lean) sense(ctx context.Context, r keyed) error {
	defer l.meter.Handled(r.Event.ID)
	_, at, registered, valid := l.begin(ctx, &r)
	if !registered || !valid || r.Event.Metric == "" || r.Event.Value == nil {
		return errInvalid
	}
	return l.scan(ctx, &r.Event, kongo.TypeSensor, rulesForReading(r.Event.Metric, *r.Event.Value, at.UnixMilli()), "")
}

// scan applies all the rules in one pass over the location's goods.
func (l *lean) scan(ctx context.Context, e *event, kind string, rules []rule, subject string) (err error) {
	if len(rules) == 0 {
		return nil
	}
	affected := make([][]string, len(rules))
	for tag, g := range l.goods.All(ctx) {
		for i, r := range rules {
			if r.affects(g) {
				affected[i] = append(affected[i], tag)
			}
		}
	}
	for i, tags := range affected {
		slices.Sort(tags)
		for part := range slices.Chunk(tags, 5000) {
			err = errors.Join(err, l.report(ctx, e, kind, finding{Rule: rules[i].name, Goods: part, Subject: subject}))
		}
	}
	return err
}

func (l *lean) report(ctx context.Context, e *event, kind string, f finding) error {
	f.Event, f.Location, f.Time = e.ID, e.Location, e.Time
	return l.findings.Emit(ctx, e.Location, f, listener.Type(kind))
}
