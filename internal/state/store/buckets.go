package store

import (
	"hash/maphash"
	"iter"
	"math/bits"
	"slices"
)

// bucketBytes is what a bucket has on average. Each change copies one.
const bucketBytes = 256

// buckets is a hash table of byte strings that keeps a few keys and values in each allocation. A map would take
// half as much again as a small value, and give the collector a pointer to follow for each.
//
// It grows by linear hashing: one bucket at a time is split, and some of its keys move to a new last one.
type buckets struct {
	seed maphash.Seed
	// all are each a row of parts: a key, its value, the next key. None is changed in place.
	all         []parts
	keys, bytes int
}

func newBuckets() buckets { return buckets{seed: maphash.MakeSeed(), all: make([]parts, 1)} }

// round is the number of buckets from which the current round of splits has begun.
func (b *buckets) round() int { return 1 << (bits.Len(uint(len(b.all))) - 1) }

func (b *buckets) index(hash uint64) int {
	i := int(hash & uint64(2*b.round()-1))
	if i >= len(b.all) {
		i -= b.round()
	}
	return i
}

// find returns a key's bucket, where it is or would be in that, and its value.
func (b *buckets) find(key string) (bucket *parts, start, end int, value []byte) {
	bucket = &b.all[b.index(maphash.String(b.seed, key))]
	for rest := *bucket; len(rest) > 0; start = len(*bucket) - len(rest) {
		if found, value := rest.next(), rest.next(); string(found) == key {
			return bucket, start, len(*bucket) - len(rest), value
		}
	}
	return bucket, start, start, nil
}

// get returns nil for a key without a value.
func (b *buckets) get(key string) []byte {
	_, _, _, value := b.find(key)
	return value
}

// set copies the value, and deletes the key if that is empty.
func (b *buckets) set(key string, value []byte) {
	bucket, start, end, _ := b.find(key)
	var pair []byte
	if len(value) > 0 {
		pair = appendPart(appendPart(make([]byte, 0, 512), key), value)
	}
	*bucket = slices.Concat((*bucket)[:start], pair, (*bucket)[end:])
	b.keys, b.bytes = b.keys+min(len(pair), 1)-min(end-start, 1), b.bytes+len(pair)-(end-start)
	if len(b.all) < min(b.keys, b.bytes/bucketBytes) {
		b.split()
	}
}

func (b *buckets) split() {
	from := len(b.all) - b.round()
	b.all = append(b.all, nil)
	stay, move := make([]byte, 0, 1024), make([]byte, 0, 1024)
	for key, value := range b.all[from].pairs() {
		if b.index(maphash.Bytes(b.seed, key)) == from {
			stay = appendPart(appendPart(stay, key), value)
		} else {
			move = appendPart(appendPart(move, key), value)
		}
	}
	b.all[from], b.all[len(b.all)-1] = slices.Concat(stay), slices.Concat(move)
}

// each yields the buckets. The table may change between the steps: a key that exists throughout still comes, maybe twice.
func (b *buckets) each() iter.Seq[parts] {
	return func(yield func(parts) bool) {
		for i := 0; i < len(b.all) && yield(b.all[i]); i++ {
		}
	}
}
