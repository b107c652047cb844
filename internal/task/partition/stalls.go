package partition

import "github.com/headwater/headwater/internal/plan"

// stalls are the lanes that do not move, and what that does to the others.
type stalls struct {
	// stuck has the lanes whose last turn failed, or whose turn takes long. Of those, holding has
	// the ones that keep every other lane from running too.
	stuck, holding map[*lane]bool
	// borrowed is room in bytes beyond the allowance, for as long as a lane is stuck.
	borrowed int
}

func newStalls() stalls { return stalls{stuck: map[*lane]bool{}, holding: map[*lane]bool{}} }

func (p *Partition) unstick(lane *lane) {
	if delete(p.stuck, lane); len(p.stuck) == 0 {
		p.borrowed = 0
	}
}

// Blocked reports whether the partition's next record waits for nothing but stuck ones.
func (p *Partition) Blocked() bool {
	if p.phase != Running || len(p.stuck) == 0 {
		return false
	}
	return len(p.holding) > 0 || p.run == nil && p.lacksRoom() && p.queuedInStuckLanes() >= p.totals.InFlight+p.ticks
}

func (p *Partition) queuedInStuckLanes() (n int) {
	for lane := range p.stuck {
		n += lane.Len()
	}
	return n
}

// WantsBytes reports whether [Partition.Borrow] would let the next record pass stuck ones.
func (p *Partition) WantsBytes() bool {
	if len(p.stuck) == 0 || len(p.holding) > 0 || p.order == plan.ByPartition || !p.hasRoomForATask() {
		return false
	}
	size := p.nextSize()
	return size > 0 && p.totals.InFlightBytes+size > p.allowance+p.borrowed && p.Blocked()
}

// Borrow gives the other records a whole allowance beside the stuck ones, and room for the next
// however large it is. It is for when the listener as a whole has bytes to spare.
func (p *Partition) Borrow() {
	p.borrowed = p.totals.InFlightBytes + max(0, p.nextSize()-p.allowance)
	p.admit()
}
