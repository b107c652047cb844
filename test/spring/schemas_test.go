package spring

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// evolved is one Avro type before and after a change, and a way to write values of the former.
type evolved struct {
	writer, reader string
	// faithful is reader with the logical types of writer.
	faithful string
	// fallback is a default that fits reader, or "".
	fallback string
	value    func(out []byte) []byte
}

// evolver makes random pairs of schemas, most of which resolve.
type evolver struct {
	*rand.Rand
	names int
	// sloppy gives writers defaults of the wrong type, and then readers no aliases:
	// to apply those, Java copies the writer's schema and checks it after all.
	sloppy bool
}

func pick[T any](e *evolver, among ...T) T { return among[e.IntN(len(among))] }

func (e *evolver) name(prefix string) string {
	e.names++
	return fmt.Sprint(prefix, e.names)
}

func text(out []byte, s string) []byte { return append(binary.AppendVarint(out, int64(len(s))), s...) }

func (e *evolver) anything(depth int) evolved {
	if depth > 0 && e.IntN(3) == 0 {
		return pick(e, e.optional, e.union)(depth - 1)
	}
	return e.single(depth)
}

func (e *evolver) single(depth int) evolved {
	if depth > 0 && e.IntN(2) == 0 {
		return pick(e, e.record, e.collection)(depth - 1)
	}
	return pick(e, e.primitive, e.primitive, e.enum, e.fixed, e.decimal, e.clock)()
}

var (
	primitiveDefaults = map[string]string{
		"null": "null", "boolean": "true", "int": "-7", "long": "9007199254740993", "float": "0.1", "double": "1e-3", "bytes": `"\u00ff\u0000"`, "string": `"größe"`,
	}
	primitives = []string{"null", "boolean", "int", "long", "float", "double", "bytes", "string"}
	widenings  = map[string][]string{"int": {"long", "float", "double"}, "long": {"float", "double"}, "float": {"double"}, "bytes": {"string"}, "string": {"bytes"}}
)

func (e *evolver) primitive() evolved {
	from := pick(e, primitives...)
	to := pick(e, append([]string{from}, widenings[from]...)...)
	if e.IntN(30) == 0 {
		to = pick(e, primitives...)
	}
	return evolved{`"` + from + `"`, `"` + to + `"`, `"` + to + `"`, primitiveDefaults[to], func(out []byte) []byte { return e.primitiveValue(out, from) }}
}

func (e *evolver) primitiveValue(out []byte, kind string) []byte {
	switch kind {
	case "null":
		return out
	case "boolean":
		return append(out, byte(e.IntN(2)))
	case "int":
		return binary.AppendVarint(out, int64(int32(e.Uint32())>>e.IntN(32)))
	case "long":
		// The last would become another float if it were rounded twice.
		return binary.AppendVarint(out, pick(e, int64(e.Uint64())>>e.IntN(64), math.MinInt64, 1<<60+1<<36+1))
	case "float":
		return binary.LittleEndian.AppendUint32(out, math.Float32bits(float32(e.NormFloat64())))
	case "double":
		return binary.LittleEndian.AppendUint64(out, math.Float64bits(e.NormFloat64()))
	}
	return text(out, pick(e, "", "a", "注文"))
}

func (e *evolver) enum() evolved {
	symbols := func() []string {
		all := []string{`"A"`, `"B"`, `"C"`, `"ß"`}
		e.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		return all[:3+e.IntN(2)]
	}
	from, to, head := symbols(), symbols(), `{"type":"enum","name":"`+e.name("E")+`","symbols":[`
	reader := head + strings.Join(to, ",") + "]" + pick(e, "", `,"default":`+to[1]) + "}"
	return evolved{head + strings.Join(from, ",") + "]}", reader, reader, to[0], func(out []byte) []byte { return binary.AppendVarint(out, e.Int64N(int64(len(from)))) }}
}

func (e *evolver) fixed() evolved {
	head := `{"type":"fixed","name":"` + e.name("F") + `","size":`
	reader := head + pick(e, "2", "2", "2", "2", "2", "2", "3") + "}"
	return evolved{head + "2}", reader, reader, "", func(out []byte) []byte { return append(out, byte(e.Uint32()), 7) }}
}

func (e *evolver) decimal() evolved {
	head := pick(e, `{"type":"bytes"`, `{"type":"fixed","name":"`+e.name("D")+`","size":8`)
	scaled := func() string {
		return fmt.Sprintf(`%s,"logicalType":"decimal","precision":18,"scale":%d}`, head, e.IntN(5))
	}
	writer := scaled()
	return evolved{writer, scaled(), writer, "", func(out []byte) []byte {
		if !strings.Contains(head, "fixed") {
			out = binary.AppendVarint(out, 8)
		}
		return binary.BigEndian.AppendUint64(out, uint64((e.Int64N(1e6)-5e5)*pick[int64](e, 1, 1e4, 1e4)))
	}}
}

func (e *evolver) clock() evolved {
	timestamps := []string{"timestamp-millis", "timestamp-micros", "timestamp-nanos"}
	family := pick(e, timestamps, timestamps, []string{"local-timestamp-millis", "local-timestamp-micros"}, []string{"time-micros"}, []string{"time-millis"}, []string{"date"})
	from, to := pick(e, family...), pick(e, family...)
	if from == "time-millis" {
		to = pick(e, from, "time-micros")
	} else if e.IntN(20) == 0 {
		to = pick(e, "timestamp-millis", "local-timestamp-micros")
	}
	schema := func(logical string) string {
		if logical == "date" || logical == "time-millis" {
			return `{"type":"int","logicalType":"` + logical + `"}`
		}
		return `{"type":"long","logicalType":"` + logical + `"}`
	}
	return evolved{schema(from), schema(to), schema(from), "", func(out []byte) []byte {
		n := e.Int64N(8e7)
		if strings.Contains(from, "stamp") {
			n = n % 1e6 * pick[int64](e, 1, 1e6, 1e6)
		}
		return binary.AppendVarint(out, n)
	}}
}

func (e *evolver) collection(depth int) evolved {
	item, keyed := e.anything(depth), e.IntN(2) == 0
	head, empty := `{"type":"array","items":`, "[]"
	if keyed {
		head, empty = `{"type":"map","values":`, "{}"
	}
	if item.fallback != "" {
		empty = map[bool]string{false: "[" + item.fallback + "]", true: `{"k":` + item.fallback + "}"}[keyed]
	}
	return evolved{head + item.writer + "}", head + item.reader + "}", head + item.faithful + "}", empty, func(out []byte) []byte {
		for range e.IntN(3) {
			var block []byte
			if keyed {
				block = text(block, e.name("k"))
			}
			if block = item.value(block); e.IntN(2) == 0 {
				out = append(binary.AppendVarint(out, 1), block...)
			} else {
				out = text(binary.AppendVarint(out, -1), string(block))
			}
		}
		return append(out, 0)
	}}
}

// optional makes a type nullable on one side or both, with null first or last.
func (e *evolver) optional(depth int) evolved {
	inner := e.single(depth)
	if strings.Contains(inner.writer+inner.reader, `"null"`) {
		return inner
	}
	outer := inner
	if e.IntN(8) > 0 {
		wrap := pick(e, `["null",%s]`, `[%s,"null"]`)
		outer.reader, outer.faithful = fmt.Sprintf(wrap, inner.reader), fmt.Sprintf(wrap, inner.faithful)
		if wrap[1] == '"' {
			outer.fallback = "null"
		}
	}
	if e.IntN(3) > 0 {
		outer.writer = `[` + inner.writer + `,"null"]`
		outer.value = func(out []byte) []byte {
			if e.IntN(4) == 0 {
				return append(out, 2)
			}
			return inner.value(append(out, 0))
		}
	}
	return outer
}

// union has some primitives and a record on each side, so that branches compete.
func (e *evolver) union(depth int) evolved {
	some := func(n int) (kinds []string) {
		for _, i := range e.Perm(len(primitives))[:n] {
			kinds = append(kinds, primitives[i])
		}
		return kinds
	}
	from, to, last := some(3), some(6), e.record(depth)
	list := func(kinds []string, record string) string {
		return `["` + strings.Join(kinds, `","`) + `",` + record + `]`
	}
	return evolved{list(from, last.writer), list(to, last.reader), list(to, last.faithful), primitiveDefaults[to[0]], func(out []byte) []byte {
		i := e.IntN(len(from) + 1)
		if out = binary.AppendVarint(out, int64(i)); i == len(from) {
			return last.value(out)
		}
		return e.primitiveValue(out, from[i])
	}}
}

// record drops, adds, renames and reorders fields, and may have been renamed itself.
func (e *evolver) record(depth int) evolved {
	var written []evolved
	var read [][2]string
	for range 1 + e.IntN(4) {
		f, name := e.anything(depth), e.name(pick(e, "f", "größe"))
		head, change := `{"name":"`+name+`"`, e.IntN(8)
		if change != 0 || f.fallback == "" && e.IntN(4) > 0 {
			if f.writer = `,"type":` + f.writer + "}"; e.sloppy {
				f.writer = `,"default":{"of":"another type"}` + f.writer
			}
			f.writer = head + f.writer
			written = append(written, f)
		} else if f.fallback != "" {
			head += `,"default":` + f.fallback
		}
		if change == 1 && !e.sloppy {
			head = `{"name":"new_` + name + `","aliases":["` + name + `"]`
		}
		if change != 2 {
			read = slices.Insert(read, e.IntN(len(read)+1), [2]string{head + `,"type":` + f.reader + "}", head + `,"type":` + f.faithful + "}"})
		}
	}
	return e.assemble(written, read)
}

func (e *evolver) assemble(written []evolved, read [][2]string) evolved {
	var fields [3][]string
	for _, f := range written {
		fields[0] = append(fields[0], f.writer)
	}
	for _, f := range read {
		fields[1], fields[2] = append(fields[1], f[0]), append(fields[2], f[1])
	}
	name := e.name("my-server.db.R")
	renamed := `"` + name + `"`
	if e.IntN(3) == 0 && !e.sloppy {
		renamed = `"` + name + `New","aliases":["` + name + `"]`
	}
	schema := func(name string, fields []string) string {
		return `{"type":"record","name":` + name + `,"fields":[` + strings.Join(fields, ",") + "]}"
	}
	return evolved{schema(`"`+name+`"`, fields[0]), schema(renamed, fields[1]), schema(renamed, fields[2]), "", func(out []byte) []byte {
		for _, f := range written {
			out = f.value(out)
		}
		return out
	}}
}
