package store

import "iter"

// named is the state of one name, by record key.
type named struct {
	// values has the entries whose field is empty. Most keys have no other, and so need no list.
	values map[string]single
	fields map[string]fields
}

func newNamed() named { return named{map[string]single{}, map[string]fields{}} }

// single is a content in two words, since a map has up to twice as many slots as entries. It
// holds the data alone, the decoded value alone, or a *content with both.
type single struct{ held any }

func singleOf(c content) single {
	switch {
	case c.data == nil:
		return single{c.decoded}
	case c.decoded == nil:
		return single{c.data}
	}
	return single{new(c)}
}

func (s single) content() content {
	switch held := s.held.(type) {
	case []byte:
		return content{data: held}
	case *content:
		return *held
	case Decoded:
		return content{decoded: held}
	}
	return content{}
}

func (n named) of(key string) entries { return entries{n.values[key].content(), n.fields[key]} }

// put deletes the entry if it has no content.
func (n named) put(key string, entry field) (old content) {
	if entry.name == "" {
		if old = n.values[key].content(); !entry.value().Exists() {
			delete(n.values, key)
		} else {
			n.values[key] = singleOf(entry.content)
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
			if !yield(key, field{content: value.content()}) {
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
	single content
	fields fields
}

func (e entries) get(name string) content {
	if name == "" {
		return e.single
	}
	return e.fields.get(name).content
}

func (e entries) len() int {
	if !e.single.value().Exists() {
		return e.fields.len()
	}
	return 1 + e.fields.len()
}

func (e entries) ascend(from string, yield func(field) bool) {
	if from != "" || !e.single.value().Exists() || yield(field{content: e.single}) {
		e.fields.ascend(from, yield)
	}
}
