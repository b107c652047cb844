package kongo_test

import (
	"testing"
	"time"

	"github.com/headwater/headwater/handlers/kongo"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

func TestATruckKeepsItsGoodsAndItsLoad(t *testing.T) {
	a := listenertest.New(t, kongo.Module)
	at := kongo.Envelope{ID: "e", Location: "truck-1", Time: kongo.At(time.Unix(0, 0))}
	load := func(tag kongo.Tag, kg int64) kongo.Load {
		return kongo.Load{Envelope: at, Goods: kongo.Goods{Tag: tag, Weight: kongo.Kg(kg), Categories: []kongo.Category{}}}
	}
	for _, e := range []kongo.Event{
		kongo.Register{Envelope: at, Kind: kongo.Truck, MaxLoad: kongo.Kg(100)},
		load("anvil", 70), load("piano", 40), kongo.Unload{Envelope: at, Tag: "anvil"},
	} {
		a.Send(kongo.EventsTopic, e.Key(), e, listener.Type(e.Type()))
	}

	if got := listenertest.Emitted[kongo.Violation](a, kongo.ViolationsTopic); len(got) != 1 || got[0].Value.Rule != "overload" || got[0].Value.Load.String() != "110" {
		t.Errorf("the violations are %+v", got)
	}
	if goods := listenertest.Map[kongo.Tag, kongo.Goods](a, "goods", "truck-1"); len(goods) != 1 || goods["piano"].Weight.String() != "40" {
		t.Errorf("the goods are %+v", goods)
	}
	if truck, _ := listenertest.Value[kongo.Location](a, "location", "truck-1"); truck.Load.String() != "40" {
		t.Errorf("the truck is %+v", truck)
	}
}
