package changelog

import (
	"bytes"
	"hash/maphash"
	"slices"

	"github.com/headwater/headwater/internal/record"
)

// Coalesce returns outs without the changes that a later one replaces.
func Coalesce(outs []*record.Out) []*record.Out {
	type slot struct {
		partition int32
		hash      uint64
	}
	// Where two keys share a hash, the second merely keeps all its changes.
	last, seed := make(map[slot]*record.Out, len(outs)/2), maphash.MakeSeed()
	kept := make([]*record.Out, 0, len(outs))
	for _, out := range slices.Backward(outs) {
		if out.Change {
			e := slot{out.Partition, maphash.Bytes(seed, out.Key)}
			if later := last[e]; later == nil {
				last[e] = out
			} else if bytes.Equal(later.Key, out.Key) {
				continue
			}
		}
		kept = append(kept, out)
	}
	slices.Reverse(kept)
	return kept
}
