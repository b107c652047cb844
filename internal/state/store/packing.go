package store

import (
	"context"
	"encoding/binary"
	"strings"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/tidwall/btree"

	"github.com/headwater/headwater/internal/record"
)

// maxPacked is the most bytes of a key that is packed. A larger one would take long to unpack.
const maxPacked = 2 << 10

// Packing provides stores in memory for windows and timers. One of those takes four entries, which
// repeat each other's times. So the entries of a key that is not in use are compressed together.
type Packing struct {
	InMemory
	// Recent is how many keys of a partition stay unpacked.
	Recent int
}

// Open implements Provider.
func (p Packing) Open(_ context.Context, _ int32, log Changelog, _ func(error)) (Store, int64, error) {
	return &packing{memory: newMemory(p.InMemory), recent: make([]string, 0, p.Recent), isRecent: map[string]bool{}}, log.Low, nil
}

type packing struct {
	// memory has the recent keys, and the large ones.
	*memory

	// moving is held through each call, since any of them may pack another user's key.
	moving sync.Mutex
	// recent is a ring, which starts at oldest.
	recent   []string
	oldest   int
	isRecent map[string]bool
	// packed has an item for each other key: that key as a part, and then its compressed entries.
	packed btree.Set[string]
	// dictionary is the first key's entries, which those of the others resemble.
	dictionary        *s2.Dict
	plain, compressed []byte
}

func (p *packing) Get(k Key) (Value, error) {
	defer p.use(k.Record).Unlock()
	return p.memory.Get(k)
}

// Put keeps the data, which is what gets packed.
func (p *packing) Put(k Key, v Value) Value {
	defer p.use(k.Record).Unlock()
	return p.put(k, v)
}

func (p *packing) Page(from Key, page []Entry) ([]Entry, error) {
	defer p.use(from.Record).Unlock()
	return p.memory.Page(from, page)
}

func (p *packing) Len(k Key) (int, error) {
	defer p.use(k.Record).Unlock()
	return p.memory.Len(k)
}

func (p *packing) Each(store string, visit func(Key, Value) error) error {
	err := p.memory.Each(store, visit)
	p.packed.Scan(func(item string) bool {
		p.entriesOf(item, func(k Key, v Value) {
			if err == nil && k.Store == store {
				err = visit(k, v)
			}
		})
		return err == nil
	})
	return err
}

func (p *packing) Restore(records []*record.Record) error { return restore(p, records) }

func (p *packing) Restored() (empty bool, err error) {
	empty, err = p.memory.Restored()
	return empty && p.packed.Len() == 0, err
}

// use makes a key recent, and returns the lock that keeps it so.
func (p *packing) use(key string) *sync.Mutex {
	if p.moving.Lock(); p.isRecent[key] {
		return &p.moving
	}
	if key = strings.Clone(key); len(p.recent) < cap(p.recent) {
		p.recent = append(p.recent, key)
	} else {
		p.pack(p.recent[p.oldest])
		delete(p.isRecent, p.recent[p.oldest])
		p.recent[p.oldest], p.oldest = key, (p.oldest+1)%len(p.recent)
	}
	p.isRecent[key] = true
	prefix, found := string(appendPart(nil, key)), ""
	p.packed.Ascend(prefix, func(item string) bool { found = item; return false })
	if strings.HasPrefix(found, prefix) {
		p.packed.Delete(found)
		p.entriesOf(found, func(k Key, v Value) { p.put(k, v) })
	}
	return &p.moving
}

func (p *packing) pack(key string) {
	p.plain = p.plain[:0]
	for name, state := range p.stores {
		fits := true
		state.of(key).ascend("", func(f field) bool {
			if fits = len(p.plain)+len(f.name)+len(f.data) <= maxPacked; fits {
				p.plain = appendPart(appendPart(appendPart(p.plain, name), f.name), f.data)
			}
			return fits
		})
		if !fits {
			return
		}
	}
	if len(p.plain) == 0 {
		return
	} else if p.dictionary == nil {
		p.dictionary = s2.MakeDict(append(make([]byte, s2.MinDictSize), p.plain...), nil)
	}
	p.compressed = p.dictionary.Encode(p.compressed[:cap(p.compressed)], p.plain)
	p.plain = append(appendPart(p.plain[:0], key), p.compressed...)
	p.packed.Insert(string(p.plain))
	for _, state := range p.stores {
		state.delete(key)
	}
}

func (p *packing) entriesOf(item string, visit func(Key, Value)) {
	rest := parts(item)
	key := string(rest.next())
	rest, err := p.dictionary.Decode(nil, rest)
	if err != nil {
		panic(err) // It was encoded here.
	}
	for len(rest) > 0 {
		visit(Key{Store: string(rest.next()), Record: key, Field: string(rest.next())}, Value{Data: rest.next()})
	}
}

// parts follow one another, each after its length.
type parts []byte

func appendPart[T string | []byte](to []byte, part T) []byte {
	return append(binary.AppendUvarint(to, uint64(len(part))), part...)
}

func (p *parts) next() []byte {
	size, n := binary.Uvarint(*p)
	part := (*p)[n:][:size:size]
	*p = (*p)[n+len(part):]
	return part
}
