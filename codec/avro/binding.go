package avro

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/iskorotkov/avro/v2"

	"github.com/headwater/headwater/internal/format/avrowire"
)

// binding is what the library needs to read or write one Go type. It gets a schema that is
// adapted to the type, because with some pairs it gives a wrong value without an error.
type binding struct {
	api    avro.API
	schema avro.Schema
	// adapted is set if schema is not the declared one, and resolution leads from that to it.
	adapted    bool
	resolution avrowire.Resolution
	// alone is set if the library cannot work on two values at once.
	alone *sync.Mutex
	err   error
}

// lock returns what ends the caller's use of the library.
func (b *binding) lock() (unlock func()) {
	if b.alone == nil {
		return func() {}
	}
	b.alone.Lock()
	return b.alone.Unlock
}

// adaptation returns the schema to use for a Go type. It never changes its argument.
type adaptation func(*avrowire.Schema, reflect.Type) *avrowire.Schema

func bind(declared *avrowire.Schema, t reflect.Type, adapt adaptation) *binding {
	if t == nil {
		t = anyType
	}
	p := pairing{adapt, map[pair]*avrowire.Schema{}}
	adapted := p.schema(declared, t)
	b := &binding{api: newLibrary(), adapted: !avrowire.Identical(declared, adapted), resolution: avrowire.Resolve(declared, adapted)}
	b.schema, b.err = librarySchema(adapted)
	for met := range p.copies {
		// It moves a fixed to and from a uint64 through one buffer.
		if met.schema.Kind == avrowire.Fixed && met.goType.Kind() == reflect.Uint64 {
			b.alone = new(sync.Mutex)
		}
	}
	return b
}

var anyType = reflect.TypeFor[any]()

// pairing follows a schema and a Go type together, as the library does, and copies the schema.
type pairing struct {
	adapt  adaptation
	copies map[pair]*avrowire.Schema
}

type pair struct {
	schema *avrowire.Schema
	goType reflect.Type
}

func (p pairing) schema(declared *avrowire.Schema, t reflect.Type) *avrowire.Schema {
	if known := p.copies[pair{declared, t}]; known != nil {
		return known
	}
	s := new(*p.adapt(declared, t))
	p.copies[pair{declared, t}] = s
	s.Fields, s.Branches = slices.Clone(s.Fields), slices.Clone(s.Branches)
	for i, f := range s.Fields {
		s.Fields[i].Schema = p.schema(f.Schema, fieldType(t, f))
	}
	for i, branch := range s.Branches {
		s.Branches[i] = p.schema(branch, branchType(t, s))
	}
	if s.Items != nil && (t.Kind() == reflect.Slice || t.Kind() == reflect.Map) {
		s.Items = p.schema(s.Items, t.Elem())
	} else if s.Items != nil {
		s.Items = p.schema(s.Items, anyType)
	}
	return s
}

func branchType(t reflect.Type, union *avrowire.Schema) reflect.Type {
	switch {
	case union.Optional() == nil || t.Implements(reflect.TypeFor[avro.UnionConverter]()):
		return anyType
	case t.Kind() == reflect.Pointer:
		return t.Elem()
	case t.Kind() == reflect.Map:
		return anyType
	}
	return t
}

// fieldType returns that of the struct's field for a record's, or any if there is none.
func fieldType(t reflect.Type, field avrowire.Field) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if f, found := structField(t, field); found {
		return f.Type
	}
	return anyType
}

// fieldsByDepth has a []reflect.StructField for each struct type that has come by.
var fieldsByDepth sync.Map

func structField(t reflect.Type, field avrowire.Field) (_ reflect.StructField, found bool) {
	if t.Kind() != reflect.Struct {
		return reflect.StructField{}, false
	}
	known, _ := fieldsByDepth.Load(t)
	fields, ok := known.([]reflect.StructField)
	if !ok {
		fields = reflect.VisibleFields(t)
		slices.SortStableFunc(fields, func(a, b reflect.StructField) int { return len(a.Index) - len(b.Index) })
		fieldsByDepth.Store(t, fields)
	}
	for _, name := range append([]string{field.Name}, field.Aliases...) {
		if i := slices.IndexFunc(fields, func(f reflect.StructField) bool { return avroName(f) == name }); i >= 0 {
			return fields[i], true
		}
	}
	return reflect.StructField{}, false
}

func avroName(f reflect.StructField) string {
	if f.Anonymous || !f.IsExported() {
		return ""
	} else if tag, tagged := f.Tag.Lookup("avro"); tagged {
		name, _, _ := strings.Cut(tag, ",")
		return name
	}
	return f.Name
}
