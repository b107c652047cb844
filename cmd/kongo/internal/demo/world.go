package demo

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/handlers/kongo"
	"github.com/headwater/headwater/handlers/kongo/reference"
)

// world is one moment as the page shows it; see page/types.d.ts.
type world struct {
	Step       string                `json:"step"`
	Open       bool                  `json:"open"`
	Limit      int                   `json:"limit"`
	Events     int64                 `json:"events"`
	Waiting    int64                 `json:"waiting"`
	Violations int                   `json:"violations"`
	Replicas   []replica             `json:"replicas"`
	Places     []place               `json:"places"`
	Feed       []reference.Violation `json:"feed"`
}

type replica struct {
	Name    string `json:"name"`
	Address string `json:"address"`
}

type place struct {
	Name string     `json:"name"`
	Kind kongo.Kind `json:"kind"`
	// Owner is the replica that holds its state.
	Owner      string `json:"owner"`
	Violations int    `json:"violations"`
}

// tally counts each location's violations as they come.
type tally struct {
	byLocation map[string]int
	seen       int
}

func (d *demo) publish(v view) {
	const feedLength = 8
	for _, violation := range v.violations[d.tally.seen:] {
		d.tally.byLocation[violation.Location]++
	}
	d.tally.seen = len(v.violations)
	w := &world{Step: d.step, Open: d.open, Limit: maxReplicas, Events: v.events(), Waiting: v.lag(), Violations: len(v.violations), Replicas: d.fleet.replicas(),
		Feed: v.violations[max(0, len(v.violations)-feedLength):]}
	owners, java := v.owners(), kgo.StickyKeyPartitioner(nil).ForTopic(v.topic)
	for kind, count := range map[kongo.Kind]int{kongo.Warehouse: warehouses, kongo.Truck: trucks} {
		for i := range count {
			name := fmt.Sprintf("%s-%d", kind, i)
			p := place{Name: name, Kind: kind, Violations: d.tally.byLocation[name]}
			if len(owners) > 0 {
				p.Owner = owners[java.Partition(&kgo.Record{Key: []byte(name)}, len(owners))]
			}
			w.Places = append(w.Places, p)
		}
	}
	d.site.world.Store(w)
}
