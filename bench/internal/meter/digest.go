package meter

// Slots is the number of keys that a Digest tells apart.
const Slots = 10_000

const prime = 1099511628211

// Digest changes if a value is missing, repeated or out of its slot's order.
// Different slots may be written at once, and in any order.
type Digest [Slots]int64

// Fold takes a slot's next value.
func (d *Digest) Fold(slot int, value int64) { d[slot] = d[slot]*prime + value + 1 }

// Sum returns the digest of all slots.
func (d *Digest) Sum() (sum int64) {
	for _, slot := range d {
		sum = sum*31 + slot
	}
	return sum
}
