package avrowire

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// FromJSON is the inverse of [ToJSON]. A field that is left out has its default, and a
// union's value may name its branch or go to the first that it fits.
func FromJSON(schema *Schema, data []byte) ([]byte, error) {
	if !utf8.Valid(data) {
		return nil, errors.New("the value is not UTF-8")
	}
	node, err := decodeJSON(strings.TrimPrefix(string(data), "\ufeff"))
	if err != nil {
		return nil, fmt.Errorf("the value is not JSON: %w", err)
	}
	return encoder{budget: new(maxEmptyItems + 16*len(data))}.value([]byte{}, schema, node)
}

// appendDefault encodes a field's default.
func appendDefault(out []byte, f Field) ([]byte, error) {
	return encoder{budget: new(maxEmptyItems)}.fieldDefault(out, f)
}

// encoder writes JSON values as Avro.
type encoder struct {
	// literal is set within a default, which has its own way to write bytes and logical types.
	literal bool
	depth   int
	// budget is the number of values left to try, which the branches of unions multiply.
	budget *int
}

var errIntricate = errors.New("the value is nested too deeply, or fits too many branches of its unions")

func (e encoder) value(out []byte, s *Schema, node any) ([]byte, error) {
	if *e.budget--; *e.budget < 0 || e.depth > maxDepth {
		return nil, errIntricate
	}
	o, isObject := node.(object)
	list, isList := node.([]any)
	switch {
	case s.Kind == Union:
		return e.union(out, s, node)
	case s.Kind == Record && isObject:
		return e.deeper().record(out, s, o)
	case s.Kind == Map && isObject:
		return e.deeper().entries(out, s, o)
	case s.Kind == Array && isList:
		return e.deeper().items(out, s, list)
	}
	return e.scalar(out, s, node)
}

func (e encoder) deeper() encoder {
	e.depth++
	return e
}

func (e encoder) union(out []byte, s *Schema, node any) ([]byte, error) {
	o, _ := node.(object)
	var failed error
	try := func(i int, node any) (written []byte, ok bool) {
		written, err := e.value(binary.AppendVarint(out, int64(i)), s.Branches[i], node)
		if s.Branches[i].Kind != Null {
			failed = cmp.Or(failed, err)
		}
		return written, err == nil
	}
	// ToJSON names no branch of an optional value, so there the bare reading comes first.
	if i := slices.Index(s.Branches, s.Optional()); i >= 0 && node != nil && !e.literal {
		if written, ok := try(i, node); ok {
			return written, nil
		}
	}
	for i, branch := range s.Branches {
		if inner, named := o[branch.String()]; named && len(o) == 1 && !e.literal {
			if written, ok := try(i, inner); ok {
				return written, nil
			}
			return nil, failed
		}
	}
	if failed != nil {
		return nil, failed
	}
	for i := range s.Branches {
		if written, ok := try(i, node); ok {
			return written, nil
		}
	}
	return nil, fmt.Errorf("it fits no branch of the union: %w", cmp.Or(failed, errors.New("there is none but null")))
}

func (e encoder) record(out []byte, s *Schema, o object) (_ []byte, err error) {
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if !e.literal && !slices.ContainsFunc(s.Fields, func(f Field) bool { return f.Name == name }) {
			return nil, fmt.Errorf("%s has no field %.100q", s, name)
		}
	}
	for _, f := range s.Fields {
		if node, given := o[f.Name]; given || e.literal && !f.HasDefault {
			out, err = e.value(out, f.Schema, node)
		} else {
			out, err = e.fieldDefault(out, f)
		}
		if err != nil {
			return nil, inField(f.Name, err)
		}
	}
	return out, nil
}

func (e encoder) fieldDefault(out []byte, f Field) ([]byte, error) {
	if !f.HasDefault {
		return nil, errors.New("it has no default")
	}
	e.literal = true
	out, err := e.value(out, f.Schema, f.Default)
	if err != nil && !errors.Is(err, errIntricate) {
		err = fmt.Errorf("its default does not fit: %w", err)
	}
	return out, err
}

func (e encoder) entries(out []byte, s *Schema, o object) (_ []byte, err error) {
	out = openBlock(out, len(o))
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if out, err = e.value(appendText(out, key), s.Items, o[key]); err != nil {
			return nil, err
		}
	}
	return append(out, 0), nil
}

func (e encoder) items(out []byte, s *Schema, list []any) (_ []byte, err error) {
	out = openBlock(out, len(list))
	for _, item := range list {
		if out, err = e.value(out, s.Items, item); err != nil {
			return nil, err
		}
	}
	return append(out, 0), nil
}

func openBlock(out []byte, count int) []byte {
	if count == 0 {
		return out
	}
	return binary.AppendVarint(out, int64(count))
}
