package compile

import (
	"slices"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
)

// settleBatchOrder keeps a partition's batches in one line where their emits are stored in a database. Those
// of a batch are in the row of its first record, so only that order gives them back as they were made.
func settleBatchOrder(d *topology.Declaration) {
	batched := slices.ContainsFunc(d.Routes, func(r topology.Route) bool { return r.Batched })
	if batched && d.Transactional && d.Order == plan.ByKey && len(d.Stores) == 0 && len(d.Outputs) > 0 {
		d.Order = plan.ByPartition
	}
}
