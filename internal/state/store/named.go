package store

import "iter"

// content is what a store in memory keeps of a [Value].
type content struct {
	data    []byte
	decoded Decoded
}

func (c content) value() Value { return Value{Data: c.data, Decoded: c.decoded} }

// named is the state of one name, by record key.
type named struct {
	// values has the entries whose field is empty. Most keys have no other, and so need no list.
	values map[string]single
	fields map[string]*sorted[content]
}

func newNamed() named { return named{map[string]single{}, map[string]*sorted[content]{}} }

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

func (n named) get(key, field string) content {
	if field == "" {
		return n.values[key].content()
	} else if fields := n.fields[key]; fields != nil {
		return fields.get(field)
	}
	return content{}
}

// put deletes the entry if it has no content.
func (n named) put(key, field string, c content) {
	switch exists := c.value().Exists(); {
	case field == "" && exists:
		n.values[key] = singleOf(c)
	case field == "":
		delete(n.values, key)
	case exists:
		fields := n.fields[key]
		if fields == nil {
			fields = new(sorted[content])
			n.fields[key] = fields
		}
		fields.set(field, c)
	default:
		if fields := n.fields[key]; fields != nil {
			if fields.delete(field); fields.len() == 0 {
				delete(n.fields, key)
			}
		}
	}
}

func (n named) len(key string) (count int) {
	if fields := n.fields[key]; fields != nil {
		count = fields.len()
	}
	if _, has := n.values[key]; has {
		count++
	}
	return count
}

// ascend visits a key's entries from a field on.
func (n named) ascend(key, from string, yield func(string, content) bool) {
	if from == "" {
		if value, has := n.values[key]; has && !yield("", value.content()) {
			return
		}
	}
	if fields := n.fields[key]; fields != nil {
		fields.ascend(from, yield)
	}
}

// all yields each entry. Its key lacks the store's name.
func (n named) all() iter.Seq2[Key, content] {
	return func(yield func(Key, content) bool) {
		for key, value := range n.values {
			if !yield(Key{Record: key}, value.content()) {
				return
			}
		}
		for key, fields := range n.fields {
			if !fields.ascend("", func(field string, c content) bool { return yield(Key{Record: key, Field: field}, c) }) {
				return
			}
		}
	}
}
