package store

import (
	"context"
	"slices"
	"strings"

	"github.com/klauspost/compress/s2"

	"github.com/headwater/headwater/internal/record"
)

// maxPacked is the most bytes of a key that is packed. A larger one would take long to unpack.
const maxPacked = 2 << 10

// Packing provides stores in memory for windows and timers. One of those takes four entries, which
// repeat each other's times. So all the entries of a key are kept together, and compressed.
type Packing struct {
	InMemory
	// Uncompressed is how many keys a partition may have before that is worth its time.
	Uncompressed int
}

// Open implements Provider.
func (p Packing) Open(_ context.Context, _ int32, log Changelog, _ func(error)) (Store, int64, error) {
	return &packing{memory: newMemory(p.InMemory), large: map[string]int{}, packs: newBuckets(), uncompressed: p.Uncompressed}, log.Low, nil
}

type packing struct {
	// memory has the keys that are too large. large counts their entries.
	*memory
	large map[string]int
	// packs has the others. A pack is a byte that is 1 if the rest is compressed, and the key's entries.
	packs        buckets
	uncompressed int
	// dictionary is one key's entries, which those of the others resemble.
	dictionary *s2.Dict
	hand       inHand
	scratch    []byte
}

// inHand is the key that was used last, since uses of one come together.
type inHand struct {
	key              string
	entries          entries
	isLarge, changed bool
}

// take puts a key in hand, and reports whether it is large.
func (p *packing) take(key string) (isLarge bool) {
	h := &p.hand
	if h.key == key {
		return h.isLarge
	}
	p.flush()
	_, h.isLarge = p.large[key]
	h.key, h.entries = key, p.unpack(p.packs.get(key), h.entries)
	return h.isLarge
}

// flush packs the changes to the key in hand.
func (p *packing) flush() {
	h := &p.hand
	switch {
	case !h.changed:
		return
	case len(h.entries) == 0:
		p.scratch = p.scratch[:0]
	case p.packs.keys < p.uncompressed:
		p.scratch = append(append(p.scratch[:0], 0), h.entries...)
	default:
		if p.dictionary == nil {
			p.dictionary = s2.MakeDict(append(make([]byte, s2.MinDictSize), h.entries...), nil)
		}
		p.scratch = slices.Grow(append(p.scratch[:0], 1), s2.MaxEncodedLen(len(h.entries)))
		p.scratch = append(p.scratch, p.dictionary.Encode(p.scratch[1:cap(p.scratch)], h.entries)...)
	}
	p.packs.set(h.key, p.scratch)
	h.changed = false
}

func (p *packing) unpack(pack []byte, room entries) entries {
	if len(pack) == 0 {
		return room[:0]
	} else if pack[0] == 0 {
		return append(room[:0], pack[1:]...)
	}
	all, err := p.dictionary.Decode(room[:cap(room)], pack[1:])
	if err != nil {
		panic(err) // It was encoded here.
	}
	return all
}

func (p *packing) Get(k Key) (Value, error) {
	if p.take(k.Record) {
		return p.memory.Get(k)
	}
	_, _, data := p.hand.entries.find(k)
	return Value{Data: slices.Clone(data)}, nil
}

// Put keeps only the data.
func (p *packing) Put(k Key, v Value) {
	h := &p.hand
	if p.take(k.Record) {
		p.putLarge(k, v.Data)
		return
	}
	start, end, _ := h.entries.find(k)
	if p.scratch = p.scratch[:0]; v.Data != nil {
		p.scratch = appendPart(appendPart(appendPart(p.scratch, k.Store), k.Field), v.Data)
	}
	if h.entries, h.changed = slices.Replace(h.entries, start, end, p.scratch...), true; len(h.entries) > maxPacked {
		p.packs.set(h.key, nil)
		all := h.entries
		h.entries, h.changed, h.isLarge, p.scratch = nil, false, true, nil
		_ = all.each(strings.Clone(k.Record), func(k Key, v Value) error { p.putLarge(k, v.Data); return nil })
	}
}

// putLarge is for the key in hand, which is small again once it has no entry.
func (p *packing) putLarge(k Key, data []byte) {
	before, _ := p.memory.Len(k)
	p.memory.Put(k, Value{Data: data})
	after, _ := p.memory.Len(k)
	if p.large[k.Record] += after - before; p.large[k.Record] == 0 {
		delete(p.large, k.Record)
		p.hand.isLarge = false
	}
}

func (p *packing) Page(from Key, page []Entry) ([]Entry, error) {
	if p.take(from.Record) {
		return p.memory.Page(from, page)
	}
	start, _, _ := p.hand.entries.find(from)
	for rest := p.hand.entries[start:]; len(rest) > 0 && len(page) < cap(page) && string(rest.next()) == from.Store; {
		page = append(page, Entry{Field: string(rest.next()), Value: Value{Data: slices.Clone(rest.next())}})
	}
	return page, nil
}

func (p *packing) Len(k Key) (n int, _ error) {
	if p.take(k.Record) {
		return p.memory.Len(k)
	}
	for rest := p.hand.entries; len(rest) > 0; _, _ = rest.next(), rest.next() {
		if string(rest.next()) == k.Store {
			n++
		}
	}
	return n, nil
}

func (p *packing) Each(store string, visit func(Key, Value) error) error {
	p.flush()
	for bucket := range p.packs.each() {
		if err := p.visit(bucket, store, visit); err != nil {
			return err
		}
	}
	return p.memory.Each(store, visit)
}

// visit is for a bucket's entries of one store. It needs no lock.
func (p *packing) visit(bucket parts, store string, visit func(Key, Value) error) error {
	for key, pack := range bucket.pairs() {
		for all := p.unpack(pack, nil); len(all) > 0; {
			if name, field, data := all.next(), all.next(), all.next(); string(name) != store {
				continue
			} else if err := visit(Key{Store: store, Record: string(key), Field: string(field)}, Value{Data: data}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *packing) Restore(records []*record.Record) error { return restore(p, records) }

func (p *packing) Restored() (empty bool, err error) {
	p.flush()
	empty, err = p.memory.Restored()
	left := sample
	for bucket := range p.packs.each() {
		for key, pack := range bucket.pairs() {
			if left--; left < 0 || err != nil {
				return false, err
			}
			err = p.unpack(pack, nil).each(string(key), p.codecs.check)
		}
	}
	return empty && p.packs.keys == 0, err
}
