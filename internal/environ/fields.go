package environ

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/kelseyhightower/envconfig"
)

type visitor func(name string, field reflect.Value, tags reflect.StructTag)

// each visits a struct's variables under the names that envconfig gives them. envconfig tells those only to a
// text/template, and a program that can run one keeps every exported method of every type that it links.
func each(prefix string, target any, visit visitor) error {
	v := reflect.ValueOf(target)
	if v.Kind() != reflect.Pointer || v.Elem().Kind() != reflect.Struct {
		return fmt.Errorf("settings %T: %w", target, envconfig.ErrInvalidSpecification)
	}
	walk(strings.TrimSuffix(prefix, "_"), v.Elem(), visit)
	return nil
}

func walk(prefix string, parent reflect.Value, visit visitor) {
	for declared, field := range parent.Fields() {
		if ignored, _ := strconv.ParseBool(declared.Tag.Get("ignored")); ignored || !field.CanSet() {
			continue
		}
		switch field, name := pointee(field), nameOf(prefix, declared); {
		case field.Kind() != reflect.Struct || parsesItself(field.Type()):
			visit(name, field, declared.Tag)
		case declared.Anonymous:
			walk(prefix, field, visit)
		default:
			walk(name, field, visit)
		}
	}
}

// pointee follows pointers. It makes a struct that is missing, and stops at any other nil.
func pointee(v reflect.Value) reflect.Value {
	for ; v.Kind() == reflect.Pointer; v = v.Elem() {
		if v.IsNil() && v.Type().Elem().Kind() != reflect.Struct {
			break
		} else if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
	}
	return v
}

func nameOf(prefix string, field reflect.StructField) string {
	name := field.Name
	if given := field.Tag.Get("envconfig"); given != "" {
		name = given
	} else if split, _ := strconv.ParseBool(field.Tag.Get("split_words")); split {
		name = splitWords(name)
	}
	if prefix != "" {
		name = prefix + "_" + name
	}
	return strings.ToUpper(name)
}

// splitWords begins a word at each capital, unless that only goes on with an acronym.
func splitWords(name string) string {
	capital := func(i int) bool { return i == len(name) || 'A' <= name[i] && name[i] <= 'Z' }
	var words []byte
	for i := range len(name) {
		if i > 0 && capital(i) && (!capital(i-1) || !capital(i+1)) {
			words = append(words, '_')
		}
		words = append(words, name[i])
	}
	return string(words)
}
