package partition

import (
	"github.com/headwater/headwater/internal/process"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/ledger"
)

// Redo takes the outcome of a former owner's turn. It follows Open, before any turn.
func (p *Partition) Redo(key []byte, result *process.Result) {
	if p.version++; p.listener.InTimeOrder() && result.Cell != nil {
		// If the disk fails, the partition is dropped with all that it has done.
		_, first, _ := timeline.Next(result.Cell)
		result.Deadline = &first
	}
	p.setDeadline(key, result)
	if p.keep(result); result.Wake != nil && p.alarms != nil {
		p.alarms.Set(string(key), *result.Wake)
		p.Tick(p.ticked)
	}
}

// Finished reports whether a ledger has the record as that.
func Finished(book *ledger.Ledger, r *record.Record) bool {
	return book.Finished(r.Offset, hashOf(r.Key))
}
