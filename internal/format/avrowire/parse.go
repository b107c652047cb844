package avrowire

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/headwater/headwater/internal/format/registry"
)

// Parse reads a schema and those it refers to. Like Java as a registry's clients run it,
// it takes any name, and ignores attributes that have no bearing on the data, among
// them a default that does not fit its field.
func Parse(schema registry.Schema) (*Schema, error) {
	if err := schema.In(registry.Avro); err != nil {
		return nil, err
	}
	p := parser{named: map[string]*Schema{}}
	for _, imported := range schema.Imports() {
		if _, err := p.document(imported.Schema); err != nil {
			return nil, fmt.Errorf("its reference %s: %w", imported.Name, err)
		}
	}
	return p.document(schema.Text)
}

type parser struct {
	// named has the types of all documents so far, and defined those of this one.
	named, defined map[string]*Schema
}

// object is one of JSON's.
type object = map[string]any

var stringOrComment = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|//.*|/\*(?s:.*?)\*/`)

// Plain returns a schema's text without what Java takes and JSON does not: comments, and
// a byte order mark.
func Plain(text string) string {
	return stringOrComment.ReplaceAllStringFunc(strings.TrimPrefix(text, "\ufeff"), func(match string) string {
		if match[0] == '"' {
			return match
		}
		return " "
	})
}

func (p parser) document(text string) (*Schema, error) {
	node, err := decodeJSON(Plain(text))
	if err != nil && isPrimitive(text) {
		node = text
	} else if err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	p.defined = map[string]*Schema{}
	// A type may be used before its definition, so all names are collected first.
	if err := p.declare(node, ""); err != nil {
		return nil, err
	}
	return p.schema(node, "")
}

func decodeJSON(text string) (node any, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&node); err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("more follows its end")
	}
	return node, nil
}

func isPrimitive(name string) bool { return slices.Contains(kindNames[:Record], name) }

var namedKinds = map[string]Kind{"record": Record, "error": Record, "enum": Enum, "fixed": Fixed}

func (p parser) declare(node any, namespace string) error {
	inner, _ := node.([]any)
	o, _ := node.(object)
	if kind, named := namedKinds[text(o["type"])]; named {
		name := fullName(o, namespace)
		if namespace, _ = split(name); text(o["name"]) == "" {
			return fmt.Errorf("a %v has no name", kind)
		} else if p.defined[name] != nil {
			return fmt.Errorf("%s is defined twice", name)
		}
		p.defined[name] = &Schema{Kind: kind, Name: name, Aliases: qualified(o["aliases"], namespace)}
		p.named[name] = p.defined[name]
		fields, _ := o["fields"].([]any)
		for _, field := range fields {
			field, _ := field.(object)
			inner = append(inner, field["type"])
		}
	} else if o != nil {
		inner = []any{o["type"], o["items"], o["values"]}
	}
	for _, node := range inner {
		if err := p.declare(node, namespace); err != nil {
			return err
		}
	}
	return nil
}

func (p parser) schema(node any, namespace string) (*Schema, error) {
	switch node := node.(type) {
	case nil:
		return &Schema{Kind: Null}, nil
	case string:
		return p.byName(node, namespace)
	case []any:
		return p.union(node, namespace)
	case object:
		return p.complex(node, namespace)
	}
	return nil, fmt.Errorf("%v is no type", node)
}

func (p parser) byName(name, namespace string) (*Schema, error) {
	if isPrimitive(name) {
		return &Schema{Kind: Kind(slices.Index(kindNames, name))}, nil
	}
	candidates := []string{qualify(name, namespace), name}
	for _, full := range candidates {
		if s := p.named[full]; s != nil {
			return s, nil
		}
	}
	for _, s := range p.named {
		if slices.Contains(s.Aliases, candidates[0]) {
			return s, nil
		}
	}
	return nil, fmt.Errorf("the type %.100q is not defined", name)
}

func (p parser) union(nodes []any, namespace string) (*Schema, error) {
	s := &Schema{Kind: Union}
	for _, node := range nodes {
		branch, err := p.schema(node, namespace)
		if err != nil {
			return nil, err
		} else if branch.Kind == Union {
			return nil, errors.New("a union holds a union")
		}
		s.Branches = append(s.Branches, branch)
	}
	return s, nil
}

func (p parser) complex(o object, namespace string) (s *Schema, err error) {
	switch name := text(o["type"]); {
	case o["type"] == nil:
		return nil, errors.New(`an object has no "type"`)
	case name == "array":
		return p.collection(Array, o, "items", namespace)
	case name == "map":
		return p.collection(Map, o, "values", namespace)
	case isPrimitive(name):
		s, err = p.byName(name, namespace)
		s.annotate(o)
		s.ConnectName = text(o["connect.name"])
		return s, err
	case namedKinds[name] != Null:
		s = p.defined[fullName(o, namespace)]
		if err := p.define(s, o); err != nil {
			return nil, fmt.Errorf("%s: %w", s, err)
		}
		return s, nil
	}
	return p.schema(o["type"], namespace)
}

func (p parser) collection(kind Kind, o object, attribute, namespace string) (*Schema, error) {
	node, ok := o[attribute]
	if !ok {
		return nil, fmt.Errorf("the %v has no %q", kind, attribute)
	}
	items, err := p.schema(node, namespace)
	return &Schema{Kind: kind, Items: items}, err
}

func (p parser) define(s *Schema, o object) error {
	switch s.Kind {
	case Enum:
		list, ok := o["symbols"].([]any)
		if s.Symbols, s.Fallback = texts(list), text(o["default"]); !ok || len(s.Symbols) < len(list) {
			return errors.New(`want a list of "symbols"`)
		}
	case Fixed:
		if s.Size = count(o["size"]); s.Size < 0 {
			return errors.New(`want a "size" of 0 or more`)
		}
		s.annotate(o)
	default:
		return p.fields(s, o)
	}
	return nil
}

func (p parser) fields(s *Schema, o object) error {
	nodes, ok := o["fields"].([]any)
	if !ok {
		return errors.New(`want a list of "fields"`)
	}
	namespace, _ := split(s.Name)
	taken := map[string]bool{"": true}
	for _, node := range nodes {
		o, _ := node.(object)
		f := Field{Name: text(o["name"]), Aliases: texts(o["aliases"])}
		if _, typed := o["type"]; !typed || taken[f.Name] {
			return fmt.Errorf("field %d needs a type, and a name of its own", len(s.Fields)+1)
		}
		var err error
		if f.Schema, err = p.schema(o["type"], namespace); err != nil {
			return err
		}
		f.Default, f.HasDefault = o["default"]
		s.Fields, taken[f.Name] = append(s.Fields, f), true
	}
	return nil
}

// fullName is that of a definition. A namespace of "" is the null one, and is not inherited.
func fullName(o object, enclosing string) string {
	if namespace, ok := o["namespace"].(string); ok {
		enclosing = namespace
	}
	return qualify(text(o["name"]), enclosing)
}

func qualify(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}

func qualified(node any, namespace string) []string {
	names := texts(node)
	for i, name := range names {
		names[i] = qualify(name, namespace)
	}
	return names
}

func text(node any) string {
	s, _ := node.(string)
	return s
}

func texts(node any) (all []string) {
	list, _ := node.([]any)
	for _, item := range list {
		if s, ok := item.(string); ok {
			all = append(all, s)
		}
	}
	return all
}

// count returns -1 unless node is a whole number that Java's int can hold.
func count(node any) int {
	number, _ := node.(json.Number)
	if n, err := number.Float64(); err == nil && n >= 0 && n <= math.MaxInt32 && n == math.Trunc(n) {
		return int(n)
	}
	return -1
}
