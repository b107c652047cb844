package plan_test

import (
	"testing"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
)

func BenchmarkRouteByHeader(b *testing.B) {
	placed := &plan.Handler{}
	router := plan.Router{Header: "event-type", ByValue: map[string]*plan.Handler{"order.placed": placed, "order.paid": {}, "order.sent": {}}}
	r := &record.Record{Value: []byte("{}"), Headers: []record.Header{{Name: "event-type", Value: []byte("order.placed")}, {Name: "traceparent"}}}
	b.ReportAllocs()
	for b.Loop() {
		if h, _ := router.Route(r); h != placed {
			b.Fatal("misrouted")
		}
	}
}
