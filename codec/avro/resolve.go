package avro

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/hamba/avro/v2"
)

// step moves one value from data that has passed [check] to out, in the layout of
// the reader's schema.
type step func(w *walker, out []byte) []byte

// resolver applies the specification's "Schema Resolution". The library's own cannot
// make a field nullable, and overflows the stack on a recursive schema. As in Java,
// a mismatch fails only the records that reach it.
type resolver map[[2]*avro.RecordSchema]step

func (r resolver) step(from, to avro.Schema) step {
	from, to = deref(from), deref(to)
	if union, ok := from.(*avro.UnionSchema); ok {
		var branches []step
		for _, branch := range union.Types() {
			branches = append(branches, r.step(branch, to))
		}
		return func(w *walker, out []byte) []byte {
			if branch := w.long(); w.err == nil {
				return branches[branch](w, out)
			}
			return out
		}
	}
	if union, ok := to.(*avro.UnionSchema); ok {
		return r.intoUnion(from, union)
	}
	if promotes(from, to) {
		return promote(from.Type(), to.Type())
	} else if !same(from, to) {
		return mismatch("%s cannot be read as %s", describe(from), describe(to))
	}
	switch from := from.(type) {
	case *avro.RecordSchema:
		return r.record(from, to.(*avro.RecordSchema))
	case *avro.EnumSchema:
		return enum(from, to.(*avro.EnumSchema))
	case *avro.ArraySchema:
		return blocks(r.step(from.Items(), to.(*avro.ArraySchema).Items()))
	case *avro.MapSchema:
		key, value := verbatim(avro.NewPrimitiveSchema(avro.String, nil)), r.step(from.Values(), to.(*avro.MapSchema).Values())
		return blocks(func(w *walker, out []byte) []byte { return value(w, key(w, out)) })
	default:
		return verbatim(from)
	}
}

func (r resolver) intoUnion(from avro.Schema, to *avro.UnionSchema) step {
	exact := func(from, to avro.Schema) bool { return describe(from) == describe(to) }
	for _, fits := range []func(from, to avro.Schema) bool{exact, same, promotes} {
		if i := slices.IndexFunc(to.Types(), func(branch avro.Schema) bool { return fits(from, deref(branch)) }); i >= 0 {
			value := r.step(from, to.Types()[i])
			return func(w *walker, out []byte) []byte { return value(w, binary.AppendVarint(out, int64(i))) }
		}
	}
	return mismatch("%s cannot be read as a branch of the union", describe(from))
}

func (r resolver) record(from, to *avro.RecordSchema) step {
	pair := [2]*avro.RecordSchema{from, to}
	if known := r[pair]; known != nil {
		return known
	}
	// For each of the writer's fields a step; for each of the reader's, the writer's or a default.
	steps, sources, defaults := make([]step, len(from.Fields())), make([]int, len(to.Fields())), make([][]byte, len(to.Fields()))
	var missing step
	r[pair] = func(w *walker, out []byte) []byte {
		if missing != nil {
			return missing(w, out)
		}
		ends := append(make([]int, 0, 32), len(out))
		for _, step := range steps {
			out = step(w, out)
			ends = append(ends, len(out))
		}
		for i, source := range sources {
			if source < 0 {
				out = append(out, defaults[i]...)
			} else {
				out = append(out, out[ends[source]:ends[source+1]]...)
			}
		}
		return slices.Delete(out, ends[0], ends[len(steps)])
	}
	for i, field := range from.Fields() {
		steps[i] = func(w *walker, out []byte) []byte { w.value(field.Type(), 0); return out }
	}
	for i, field := range to.Fields() {
		source := slices.IndexFunc(from.Fields(), func(f *avro.Field) bool { return f.Name() == field.Name() })
		if source < 0 {
			source = slices.IndexFunc(from.Fields(), func(f *avro.Field) bool { return slices.Contains(field.Aliases(), f.Name()) })
		}
		switch sources[i] = source; {
		case source >= 0:
			steps[source] = r.step(from.Fields()[source].Type(), field.Type())
		case field.HasDefault():
			defaults[i] = appendDefault(nil, field.Type(), field.Default())
		default:
			missing = mismatch("%s has no field %s, and this service's schema no default", from.FullName(), field.Name())
		}
	}
	return r[pair]
}

func enum(from, to *avro.EnumSchema) step {
	return func(w *walker, out []byte) []byte {
		symbol, _ := from.Symbol(int(w.long()))
		i := slices.Index(to.Symbols(), symbol)
		if i < 0 && symbol != "" && to.HasDefault() {
			i = slices.Index(to.Symbols(), to.Default())
		}
		if i < 0 {
			w.fail(fmt.Errorf("this service's %s has no symbol %q, and no default", to.FullName(), symbol))
		}
		return binary.AppendVarint(out, int64(i))
	}
}

func blocks(item step) step {
	return func(w *walker, out []byte) []byte {
		for count := w.long(); count != 0 && w.err == nil; count = w.long() {
			if count < 0 {
				count = -count
				w.long()
			}
			for out = binary.AppendVarint(out, count); count > 0 && w.err == nil; count-- {
				out = item(w, out)
			}
		}
		return append(out, 0)
	}
}

func verbatim(schema avro.Schema) step {
	return func(w *walker, out []byte) []byte {
		before := w.rest
		w.value(schema, 0)
		return append(out, before[:len(before)-len(w.rest)]...)
	}
}

var promotions = map[avro.Type][]avro.Type{
	avro.Int: {avro.Long, avro.Float, avro.Double}, avro.Long: {avro.Float, avro.Double}, avro.Float: {avro.Double},
	avro.String: {avro.Bytes}, avro.Bytes: {avro.String},
}

func promotes(from, to avro.Schema) bool { return slices.Contains(promotions[from.Type()], to.Type()) }

func promote(from, to avro.Type) step {
	switch {
	case from == avro.Float:
		return func(w *walker, out []byte) []byte {
			before := w.rest
			if w.skip(4); w.err != nil {
				return out
			}
			return appendNumber(out, to, float64(math.Float32frombits(binary.LittleEndian.Uint32(before))))
		}
	case to == avro.Float || to == avro.Double:
		return func(w *walker, out []byte) []byte { return appendNumber(out, to, float64(w.long())) }
	default:
		return verbatim(avro.NewPrimitiveSchema(from, nil))
	}
}

func appendNumber(out []byte, t avro.Type, n float64) []byte {
	if t == avro.Float {
		return binary.LittleEndian.AppendUint32(out, math.Float32bits(float32(n)))
	}
	return binary.LittleEndian.AppendUint64(out, math.Float64bits(n))
}

// same is true for one type, and for named types one unqualified name or an alias.
func same(from, to avro.Schema) bool {
	if from.Type() != to.Type() {
		return false
	}
	if fixed, ok := from.(*avro.FixedSchema); ok && fixed.Size() != to.(*avro.FixedSchema).Size() {
		return false
	}
	written, ok := from.(avro.NamedSchema)
	return !ok || written.Name() == to.(avro.NamedSchema).Name() || slices.Contains(to.(avro.NamedSchema).Aliases(), written.FullName())
}

func mismatch(format string, args ...any) step {
	err := fmt.Errorf(format, args...)
	return func(w *walker, out []byte) []byte { w.fail(err); return out }
}

func describe(schema avro.Schema) string {
	name := ""
	if named, ok := schema.(avro.NamedSchema); ok {
		name = named.FullName()
	}
	return cmp.Or(name, string(schema.Type()))
}

func deref(schema avro.Schema) avro.Schema {
	if ref, ok := schema.(*avro.RefSchema); ok {
		return ref.Schema()
	}
	return schema
}

// appendDefault encodes a default, which the parser has checked against the schema.
func appendDefault(out []byte, schema avro.Schema, value any) []byte {
	v := reflect.ValueOf(value)
	switch s := deref(schema).(type) {
	case *avro.UnionSchema:
		return appendDefault(append(out, 0), s.Types()[0], value)
	case *avro.RecordSchema:
		fields, _ := value.(map[string]any)
		for _, field := range s.Fields() {
			out = appendDefault(out, field.Type(), fields[field.Name()])
		}
		return out
	case *avro.EnumSchema:
		return binary.AppendVarint(out, int64(slices.Index(s.Symbols(), v.String())))
	case *avro.ArraySchema:
		items, _ := value.([]any)
		for _, item := range items {
			out = appendDefault(binary.AppendVarint(out, 1), s.Items(), item)
		}
		return append(out, 0)
	case *avro.MapSchema:
		items, _ := value.(map[string]any)
		for key, item := range items {
			out = appendDefault(appendText(binary.AppendVarint(out, 1), key), s.Values(), item)
		}
		return append(out, 0)
	case *avro.FixedSchema:
		data := make([]byte, s.Size())
		reflect.Copy(reflect.ValueOf(data), v)
		return append(out, data...)
	}
	switch t := schema.Type(); t {
	case avro.Boolean:
		out, _ = binary.Append(out, binary.LittleEndian, v.Bool())
	case avro.Int, avro.Long:
		out = binary.AppendVarint(out, v.Int())
	case avro.Float, avro.Double:
		out = appendNumber(out, t, v.Float())
	case avro.String:
		out = appendText(out, v.String())
	case avro.Bytes:
		out = appendText(out, string(v.Bytes()))
	}
	return out
}

func appendText(out []byte, text string) []byte {
	return append(binary.AppendVarint(out, int64(len(text))), text...)
}
