package store

import (
	"encoding/binary"
	"iter"
)

// parts are byte strings in a row, each after its length.
type parts []byte

func appendPart[T string | []byte](to []byte, part T) []byte {
	return append(binary.AppendUvarint(to, uint64(len(part))), part...)
}

// next takes off the first part.
func (p *parts) next() []byte {
	size, n := binary.Uvarint(*p)
	part := (*p)[n:][:size:size]
	*p = (*p)[n+len(part):]
	return part
}

func (p parts) pairs() iter.Seq2[[]byte, []byte] {
	return func(yield func([]byte, []byte) bool) {
		for len(p) > 0 && yield(p.next(), p.next()) {
		}
	}
}

// entries are those of one record key, in order. Each is three parts: its store, its field and its data.
type entries parts

func (e *entries) next() []byte { return (*parts)(e).next() }

// find returns where an entry is or would be, and its data.
func (e entries) find(k Key) (start, end int, data []byte) {
	for rest := e; len(rest) > 0; start = len(e) - len(rest) {
		store, field, data := rest.next(), rest.next(), rest.next()
		if string(store) == k.Store && string(field) == k.Field {
			return start, len(e) - len(rest), data
		} else if string(store) > k.Store || string(store) == k.Store && string(field) > k.Field {
			break
		}
	}
	return start, start, nil
}

// each stops at an error. The values share the memory of e.
func (e entries) each(key string, visit func(Key, Value) error) (err error) {
	for len(e) > 0 && err == nil {
		err = visit(Key{Store: string(e.next()), Record: key, Field: string(e.next())}, Value{Data: e.next()})
	}
	return err
}
