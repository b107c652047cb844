package avrowire

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
)

// Resolution turns data of a writer's schema into data of a reader's, by the
// specification's "Schema Resolution". Unlike that, it also converts between the scales
// of decimals and the units of times, or fails where the value would change.
type Resolution struct {
	from *Schema
	// step is nil if the schemas are identical.
	step step
}

// Resolve always succeeds: as in Java, a mismatch fails only the data that reaches it.
func Resolve(from, to *Schema) Resolution {
	if Identical(from, to) {
		return Resolution{from: from}
	}
	return Resolution{from, resolver{}.step(from, to)}
}

// Apply returns data itself, unchecked, if the schemas are identical.
func (r Resolution) Apply(data []byte) ([]byte, error) {
	if r.step == nil {
		return data, nil
	} else if err := Check(r.from, data); err != nil {
		return nil, err
	}
	w := walk(data)
	if out := r.step(&w, make([]byte, 0, 2*len(data)+64)); w.err == nil {
		return out, nil
	}
	return nil, w.err
}

// step moves one value from data that has passed [Check] to out, in the layout of
// the reader's schema. It is not called after a failure.
type step func(w *walker, out []byte) []byte

// resolver has the steps between records so far, which ends recursion.
type resolver map[[2]*Schema]step

func (r resolver) step(from, to *Schema) step {
	switch {
	case from.Kind == Union:
		return r.fromUnion(from, to)
	case to.Kind == Union:
		return r.intoUnion(from, to)
	case !same(from, to) && !promotes(from, to):
		return mismatch("%s cannot be read as %s", from, to)
	case from.Kind == Record:
		return r.record(from, to)
	case from.Kind == Enum:
		return enum(from, to)
	case from.Kind == Array || from.Kind == Map:
		return blocks(from.Kind, r.step(from.Items, to.Items))
	}
	if converted := convert(from, to); converted != nil {
		return converted
	}
	return promote(from, to)
}

func (r resolver) fromUnion(from, to *Schema) step {
	var branches []step
	for _, branch := range from.Branches {
		branches = append(branches, r.step(branch, to))
	}
	return func(w *walker, out []byte) []byte { return branches[w.long()](w, out) }
}

func (r resolver) intoUnion(from, to *Schema) step {
	exact := func(from, to *Schema) bool {
		return from.Kind == to.Kind && from.Name == to.Name && from.Logical == to.Logical
	}
	named := func(from, to *Schema) bool { return from.Kind == to.Kind && from.Name == to.Name }
	for _, fits := range []func(from, to *Schema) bool{exact, named, same, promotes} {
		if i := slices.IndexFunc(to.Branches, func(branch *Schema) bool { return fits(from, branch) }); i >= 0 {
			value := r.step(from, to.Branches[i])
			return func(w *walker, out []byte) []byte { return value(w, binary.AppendVarint(out, int64(i))) }
		}
	}
	return mismatch("%s cannot be read as a branch of the union", from)
}

func (r resolver) record(from, to *Schema) step {
	pair := [2]*Schema{from, to}
	if r[pair] == nil {
		m := &fieldMoves{from: from}
		r[pair] = m.step
		m.plan(r, to)
	}
	return r[pair]
}

// fieldMoves resolves one record to another.
type fieldMoves struct {
	from *Schema
	// steps has one for each of the writer's fields.
	steps []step
	// sources has for each of the reader's fields the writer's, or -1 for its default.
	sources  []int
	defaults [][]byte
	err      error
}

func (m *fieldMoves) plan(r resolver, to *Schema) {
	for _, field := range m.from.Fields {
		m.steps = append(m.steps, func(w *walker, out []byte) []byte { w.value(field.Schema, 0); return out })
	}
	m.defaults = make([][]byte, len(to.Fields))
	for i, field := range to.Fields {
		source := m.source(field, to)
		if m.sources = append(m.sources, source); source >= 0 {
			m.steps[source] = r.step(m.from.Fields[source].Schema, field.Schema)
			continue
		}
		var err error
		if m.defaults[i], err = appendDefault(nil, field); err != nil {
			m.err = fmt.Errorf("%s has no field %s, and in this service's schema %w", m.from, field.Name, err)
		}
	}
}

// source finds the writer's field by name, or by an alias unless another field has taken it.
func (m *fieldMoves) source(field Field, to *Schema) int {
	if i := slices.IndexFunc(m.from.Fields, func(f Field) bool { return f.Name == field.Name }); i >= 0 {
		return i
	}
	for i, f := range m.from.Fields {
		if slices.Contains(field.Aliases, f.Name) && !slices.Contains(m.sources, i) &&
			!slices.ContainsFunc(to.Fields, func(other Field) bool { return other.Name == f.Name }) {
			return i
		}
	}
	return -1
}

// step converts the fields in the writer's order, and then moves them into the reader's.
func (m *fieldMoves) step(w *walker, out []byte) []byte {
	if w.fail(m.err); w.err != nil {
		return out
	}
	ends := append(make([]int, 0, 32), len(out))
	for i, step := range m.steps {
		if out = step(w, out); w.err != nil {
			w.err = inField(m.from.Fields[i].Name, w.err)
			return out
		}
		ends = append(ends, len(out))
	}
	for i, source := range m.sources {
		if source < 0 {
			out = append(out, m.defaults[i]...)
		} else {
			out = append(out, out[ends[source]:ends[source+1]]...)
		}
	}
	return slices.Delete(out, ends[0], ends[len(m.steps)])
}

func enum(from, to *Schema) step {
	return func(w *walker, out []byte) []byte {
		symbol := from.Symbols[w.long()]
		i := slices.Index(to.Symbols, symbol)
		if i < 0 && to.Fallback != "" {
			i = slices.Index(to.Symbols, to.Fallback)
		}
		if i < 0 {
			w.fail(fmt.Errorf("this service's %s has no symbol %q, and no default", to, symbol))
		}
		return binary.AppendVarint(out, int64(i))
	}
}

func blocks(kind Kind, item step) step {
	return func(w *walker, out []byte) []byte {
		for count := w.nextBlock(); count != 0; count = w.nextBlock() {
			for out = binary.AppendVarint(out, count); count > 0; count-- {
				if kind == Map {
					out = appendText(out, w.take(w.long()))
				}
				if out = item(w, out); w.err != nil {
					return out
				}
			}
		}
		return append(out, 0)
	}
}

var promotions = map[Kind][]Kind{Int: {Long, Float, Double}, Long: {Float, Double}, Float: {Double}, String: {Bytes}, Bytes: {String}}

func promotes(from, to *Schema) bool {
	return slices.Contains(promotions[from.Kind], to.Kind) || from.Logical == Decimal && to.Logical == DecimalText
}

// promote is the step for a primitive or a fixed, to its own kind or a wider one.
func promote(from, to *Schema) step {
	switch whole := from.Kind == Int || from.Kind == Long; {
	case whole && to.Kind == Float:
		// Not by way of a double, which would round twice.
		return func(w *walker, out []byte) []byte { return appendFloat(out, Float, float64(float32(w.long()))) }
	case whole && to.Kind == Double:
		return func(w *walker, out []byte) []byte { return appendFloat(out, Double, float64(w.long())) }
	case from.Kind == Float && to.Kind == Double:
		return func(w *walker, out []byte) []byte { return appendFloat(out, Double, w.float(Float)) }
	case to.Range != nil:
		return narrow(*to.Range)
	}
	return func(w *walker, out []byte) []byte {
		before := w.rest
		w.value(from, 0)
		return append(out, before[:len(before)-len(w.rest)]...)
	}
}

func narrow(r Range) step {
	return func(w *walker, out []byte) []byte {
		n := w.long()
		if n < r.Min || n > r.Max {
			w.fail(fmt.Errorf("%d is out of range for %s", n, r.Of))
		}
		return binary.AppendVarint(out, n)
	}
}

// same is true for one kind, and for named types one unqualified name or an alias.
func same(from, to *Schema) bool {
	_, written := split(from.Name)
	_, read := split(to.Name)
	return from.Kind == to.Kind && from.Size == to.Size && (written == read || slices.Contains(to.Aliases, from.Name))
}

func mismatch(format string, args ...any) step {
	err := fmt.Errorf(format, args...)
	return func(w *walker, out []byte) []byte { w.fail(err); return out }
}

func appendFloat(out []byte, kind Kind, n float64) []byte {
	if kind == Float {
		return binary.LittleEndian.AppendUint32(out, math.Float32bits(float32(n)))
	}
	return binary.LittleEndian.AppendUint64(out, math.Float64bits(n))
}

func appendText[T string | []byte](out []byte, text T) []byte {
	return append(binary.AppendVarint(out, int64(len(text))), text...)
}
