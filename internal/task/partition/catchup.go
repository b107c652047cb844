package partition

import (
	"time"

	"github.com/headwater/headwater/internal/record"
)

// A parked key's inputs are read again one beside the other. Its records enter its lane in the order of their
// timestamps, as they would have at the first reading.

// mayRead always lets a key read an input that it waits for.
func (in *Input) mayRead(k *parkedKey) bool {
	return len(k.read) == 0 || in.readBytes < in.of.allowance/len(in.of.inputs)
}

func (in *Input) addRead(k *parkedKey, r *record.Record) {
	k.read, k.next, in.readBytes = append(k.read, r.Detached()), r.Offset+1, in.readBytes+r.Size()
}

// forgetRead leaves in Kafka what a key that is stuck again has read ahead.
func (p *Partition) forgetRead(key uint64) {
	for _, in := range p.inputs {
		if k := in.parked[key]; k != nil {
			if k.current = false; len(k.read) > 0 {
				k.next, k.passed = k.read[0].Offset, time.Time{}
			}
			for _, r := range k.read {
				in.readBytes -= r.Size()
			}
			k.read = nil
		}
	}
}

// catchUp moves the parked keys on. That waits until fetching has passed what the last owner knew of, which may list their records too.
func (p *Partition) catchUp() {
	for _, in := range p.inputs {
		for _, k := range in.parked {
			if k.current = k.current || !k.caughtUp && k.next >= in.admitted() && in.admitted() >= in.ledger.End(); k.current {
				k.next = in.admitted()
			}
		}
	}
	for _, in := range p.inputs {
		for key, k := range in.parked {
			if !k.caughtUp {
				p.catchUpKey(key)
			}
		}
	}
}

// catchUpKey gives a key's lane what it has read. Once that is all so far, the key takes its records as they are fetched.
func (p *Partition) catchUpKey(key uint64) {
	if p.stuck[p.lanes.Lane(key)] && p.isBehind(key) {
		p.forgetRead(key)
		return
	}
	for in := p.earliestRead(key); in != nil; in = p.earliestRead(key) {
		k := in.parked[key]
		t := spareTasks.Get().(*task)
		in.prepare(t, k.read[0], true)
		in.putInFlight(t, nil, t.Record.Size())
		k.read[0], k.read, in.readBytes, t.Since = nil, k.read[1:], in.readBytes-t.size, time.Time{}
		p.parkedTasks++
		p.add(key, t)
	}
	if p.isBehind(key) {
		return
	}
	for _, in := range p.inputs {
		if k := in.parked[key]; k != nil {
			k.caughtUp, k.current = true, false
			in.noteParked(key)
		}
	}
	ticks := p.overdue[key]
	delete(p.overdue, key)
	for _, tick := range ticks {
		p.addTick(tick)
	}
}

// earliestRead returns the input whose record is the key's next, or nil unless that is known.
func (p *Partition) earliestRead(key uint64) (first *Input) {
	var at time.Time
	for _, in := range p.inputs {
		if k := in.parked[key]; k != nil && len(k.read) > 0 && (first == nil || k.read[0].Timestamp.Before(at)) {
			first, at = in, k.read[0].Timestamp
		}
	}
	for _, in := range p.inputs {
		if k := in.parked[key]; first != nil && k != nil && !k.caughtUp && !k.current && len(k.read) == 0 && !k.passed.After(at) {
			return nil
		}
	}
	return first
}

// isBehind reports whether an input has records of the key that are in Kafka only.
func (p *Partition) isBehind(key uint64) bool {
	for _, in := range p.inputs {
		if k := in.parked[key]; k != nil && !k.caughtUp && !k.current {
			return true
		}
	}
	return false
}
