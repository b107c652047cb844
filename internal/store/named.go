package store

import "iter"

// named is the state of one name, by record key.
type named struct {
	// values has the entries whose field is empty. Most keys have no other, and so need no list.
	values map[string]content
	fields map[string]fields
}

func newNamed() named { return named{map[string]content{}, map[string]fields{}} }

func (n named) of(key string) entries { return entries{n.values[key], n.fields[key]} }

// put deletes the entry if it has no data.
func (n named) put(key string, entry field) (old content) {
	if entry.name == "" {
		if old = n.values[key]; entry.data == nil {
			delete(n.values, key)
		} else {
			n.values[key] = entry.content
		}
		return old
	}
	f := n.fields[key]
	before := f.len()
	if old = f.put(entry).content; f.len() == 0 {
		delete(n.fields, key)
	} else if f.len() != before {
		n.fields[key] = f
	}
	return old
}

func (n named) delete(key string) {
	delete(n.values, key)
	delete(n.fields, key)
}

// all yields each entry with its record key.
func (n named) all() iter.Seq2[string, field] {
	return func(yield func(string, field) bool) {
		more := true
		for key, value := range n.values {
			if !yield(key, field{content: value}) {
				return
			}
		}
		for key, f := range n.fields {
			if f.ascend("", func(entry field) bool { more = yield(key, entry); return more }); !more {
				return
			}
		}
	}
}

// entries are all that one record key has under one name.
type entries struct {
	value  content
	fields fields
}

func (e entries) get(name string) content {
	if name == "" {
		return e.value
	}
	return e.fields.get(name).content
}

func (e entries) len() int {
	if e.value.data == nil {
		return e.fields.len()
	}
	return 1 + e.fields.len()
}

func (e entries) ascend(from string, yield func(field) bool) {
	if from != "" || e.value.data == nil || yield(field{content: e.value}) {
		e.fields.ascend(from, yield)
	}
}
