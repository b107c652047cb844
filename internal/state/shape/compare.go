package shape

import (
	"slices"

	"github.com/goccy/go-json"

	"github.com/headwater/headwater/internal/format/jsonobject"
)

// Difference has the paths of the fields in which stored JSON differs from a type.
type Difference struct {
	// Unknown are stored, and Missing are declared.
	Unknown, Missing []string
}

// Compare takes valid JSON. The removed paths do not count as unknown.
func (s *Shape) Compare(stored []byte, removed []string) (d Difference) {
	s.compare(stored, "", &d)
	d.Unknown = slices.DeleteFunc(d.Unknown, func(path string) bool { return slices.Contains(removed, path) })
	return d
}

func (s *Shape) compare(stored []byte, prefix string, d *Difference) {
	if s == nil {
		return
	} else if s.elem != nil {
		for _, element := range elements(stored) {
			s.elem.compare(element, prefix, d)
		}
	}
	all, isObject := members(stored)
	found := make([]bool, len(s.fields))
	for _, m := range all {
		if s.elem != nil {
			s.elem.compare(m.value, prefix, d)
		} else if i := s.find(m.name); i >= 0 {
			found[i] = true
			s.fields[i].shape.compare(m.value, prefix+s.fields[i].name+".", d)
		} else if !slices.Contains(d.Unknown, prefix+m.name) {
			d.Unknown = append(d.Unknown, prefix+m.name)
		}
	}
	for i, f := range s.fields {
		if isObject && !found[i] && !slices.Contains(d.Missing, prefix+f.name) {
			d.Missing = append(d.Missing, prefix+f.name)
		}
	}
}

type member struct {
	name  string
	value []byte
}

func members(data []byte) (all []member, isObject bool) {
	if len(data) == 0 || data[0] != '{' {
		return nil, false
	}
	err := jsonobject.Members(data, func(name, value []byte) { all = append(all, member{string(name), value}) })
	return all, err == nil
}

// elements returns none for anything but an array.
func elements(data []byte) (all []json.RawMessage) {
	if len(data) == 0 || data[0] != '[' || json.Unmarshal(data, &all) != nil {
		return nil
	}
	return all
}
