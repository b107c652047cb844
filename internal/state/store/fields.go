package store

import (
	"slices"
	"strings"

	"github.com/tidwall/btree"
)

// maxListed is where a tree's room for itself costs less than moving a list's tail.
const maxListed = 64

// fields are one record key's entries in one store, in order: in a list while they are few, and
// from then on in a tree.
type fields struct {
	list []field
	tree *btree.Map[string, *field]
}

type field struct {
	name string
	content
}

// content is what this store keeps of a [Value].
type content struct {
	data    []byte
	decoded Decoded
}

func (c content) value() Value { return Value{Data: c.data, Decoded: c.decoded} }

func (f fields) len() int {
	if f.tree != nil {
		return f.tree.Len()
	}
	return len(f.list)
}

func (f fields) find(name string) (int, bool) {
	return slices.BinarySearchFunc(f.list, name, func(f field, name string) int { return strings.Compare(f.name, name) })
}

func (f fields) get(name string) (found field) {
	if f.tree != nil {
		if entry, ok := f.tree.Get(name); ok {
			found = *entry
		}
	} else if i, ok := f.find(name); ok {
		found = f.list[i]
	}
	return found
}

// put deletes the entry if it has no content. It changes f itself only along with its length.
func (f *fields) put(entry field) (old field) {
	var replaced *field
	exists := entry.value().Exists()
	switch i, found := f.find(entry.name); {
	case f.tree != nil && !exists:
		replaced, _ = f.tree.Delete(entry.name)
	case f.tree != nil:
		replaced, _ = f.tree.Set(entry.name, new(entry))
	case found && !exists:
		old = f.list[i]
		f.list = slices.Delete(f.list, i, i+1)
	case found:
		old, f.list[i] = f.list[i], entry
	case exists:
		if f.list = slices.Insert(f.list, i, entry); len(f.list) > maxListed {
			f.tree = new(btree.Map[string, *field])
			for _, entry := range f.list {
				f.tree.Load(entry.name, new(entry))
			}
			f.list = nil
		}
	}
	if replaced != nil {
		return *replaced
	}
	return old
}

func (f fields) ascend(from string, yield func(field) bool) {
	if f.tree != nil {
		f.tree.Ascend(from, func(_ string, entry *field) bool { return yield(*entry) })
		return
	}
	for i, _ := f.find(from); i < len(f.list) && yield(f.list[i]); i++ {
	}
}
