package environ

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/kelseyhightower/envconfig"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Vars are environment variables, without the empty ones.
type Vars map[string]string

// Read returns the process's variables with the overrides applied in order.
func Read(overrides ...map[string]string) Vars {
	vars := Vars{}
	set := func(name, value string) {
		if vars[name] = value; strings.TrimSpace(value) == "" {
			delete(vars, name)
		}
	}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		set(name, value)
	}
	for _, override := range overrides {
		for name, value := range override {
			set(name, value)
		}
	}
	return vars
}

// Load fills the struct that target points to, and returns one error for each
// variable that is missing or malformed. A malformed one leaves its default.
func (vars Vars) Load(prefix string, target any) []error {
	var mistakes []error
	err := each(prefix, target, func(name string, field reflect.Value, tags reflect.StructTag) {
		if file, err := vars.readSecret(name, tags); err != nil {
			mistakes = append(mistakes, fmt.Errorf("%s_FILE: %w", name, err))
		} else if err := file.load(name, field, tags); err != nil {
			mistakes = append(mistakes, fmt.Errorf("%s: %w", name, err))
		}
	})
	if err != nil {
		return []error{err}
	}
	return mistakes
}

// readSecret returns the variables to load name from: for a field tagged secret
// whose NAME_FILE is set, just that file's text.
func (vars Vars) readSecret(name string, tags reflect.StructTag) (Vars, error) {
	path, set := vars[name+"_FILE"]
	if secret, _ := strconv.ParseBool(tags.Get("secret")); !secret || !set {
		return vars, nil
	}
	if _, both := vars[name]; both {
		return nil, fmt.Errorf("set either it or %s, not both", name)
	}
	data, err := os.ReadFile(strings.TrimSpace(path))
	if err != nil {
		// Not the error's own text: the secret itself may have been given as its path.
		return nil, fmt.Errorf("want the path of a file: %w", errors.Unwrap(err))
	}
	// Editors add a byte order mark or a last line end, which no secret has.
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if text = strings.TrimRight(text, "\r\n"); err == nil && text == "" {
		err = errors.New("the file is empty")
	}
	return Vars{name: text}, err
}

func (vars Vars) load(name string, field reflect.Value, tags reflect.StructTag) error {
	fallback := tags.Get("default")
	if fallback != "" {
		if err := parse(fallback, field); err != nil {
			return fmt.Errorf("its default %q: %w", fallback, err)
		}
	}
	value, set := vars[name]
	if set {
		return parse(value, field)
	}
	if required, _ := strconv.ParseBool(tags.Get("required")); required && fallback == "" {
		return errors.New("required, but not set")
	}
	return nil
}

func parse(text string, field reflect.Value) error {
	t := field.Type()
	parsed := reflect.New(t).Elem()
	var err error
	switch {
	case parsesItself(t):
		err = parseOne(strings.TrimSpace(text), parsed)
	case t.Kind() == reflect.String || t == reflect.TypeFor[[]byte]():
		// Spaces can be part of a password.
		parsed.Set(reflect.ValueOf(text).Convert(t))
	case t.Kind() == reflect.Slice:
		err = parseList(text, parsed)
	case t.Kind() == reflect.Map:
		err = parseMap(strings.TrimSpace(text), parsed)
	default:
		err = parseOne(strings.TrimSpace(text), parsed)
	}
	if err == nil {
		field.Set(parsed)
	}
	return err
}

func parsesItself(t reflect.Type) bool {
	switch reflect.New(t).Interface().(type) {
	case envconfig.Decoder, envconfig.Setter, encoding.TextUnmarshaler, encoding.BinaryUnmarshaler:
		return true
	}
	return false
}

func parseList(text string, list reflect.Value) error {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		v := reflect.New(list.Type().Elem()).Elem()
		if err := parse(item, v); err != nil {
			return fmt.Errorf("item %d: %w", list.Len()+1, err)
		}
		list.Set(reflect.Append(list, v))
	}
	return nil
}

// parseMap reads key:value pairs, or a JSON object if a value holds a comma.
func parseMap(text string, m reflect.Value) error {
	malformed := errors.New("want key:value pairs separated by commas, or a JSON object")
	if strings.HasPrefix(text, "{") {
		if json.Unmarshal([]byte(text), m.Addr().Interface()) != nil {
			return malformed
		}
		return nil
	}
	m.Set(reflect.MakeMap(m.Type()))
	for pair := range strings.SplitSeq(strings.TrimSuffix(text, ","), ",") {
		key, value, ok := strings.Cut(pair, ":")
		if !ok {
			return malformed
		}
		k, v := reflect.New(m.Type().Key()).Elem(), reflect.New(m.Type().Elem()).Elem()
		if err := errors.Join(parse(strings.TrimSpace(key), k), parse(strings.TrimSpace(value), v)); err != nil {
			return err
		}
		m.SetMapIndex(k, v)
	}
	return nil
}

// parseOne has envconfig parse text. It reads only the process's environment, so
// the text goes in as the default of a variable that cannot exist.
func parseOne(text string, v reflect.Value) error {
	if v.Kind() == reflect.Bool {
		text = strings.ToLower(text)
	}
	holder := reflect.New(reflect.StructOf([]reflect.StructField{{
		Name: "V", Type: v.Type(), Tag: reflect.StructTag(`envconfig:"=" default:` + strconv.Quote(text)),
	}}))
	err := envconfig.Process("", holder.Interface())
	if failed, ok := errors.AsType[*envconfig.ParseError](err); ok {
		return explain(v.Type(), text, failed.Err)
	}
	v.Set(holder.Elem().Field(0))
	return err
}

// explain never repeats the text, which may be a secret.
func explain(t reflect.Type, text string, err error) error {
	zero := reflect.Zero(t)
	switch {
	case t.Kind() == reflect.Pointer:
		return explain(t.Elem(), text, err)
	case parsesItself(t):
		return Redact(err, text)
	case t == reflect.TypeFor[time.Duration]():
		return errors.New("want a duration with its unit, such as 30s or 250ms")
	case t.Kind() == reflect.Bool:
		return errors.New("want true or false")
	case errors.Is(err, strconv.ErrRange):
		return fmt.Errorf("out of range for %v", t)
	case zero.CanUint():
		return errors.New("want a whole number, 0 or more")
	case zero.CanInt():
		return errors.New("want a whole number")
	default:
		return errors.New("want a number such as 1.5")
	}
}

// Redact removes a variable's value from an error that quotes it.
func Redact(err error, value string) error {
	message := strings.ReplaceAll(err.Error(), strconv.Quote(value), "(hidden)")
	// Anything shorter is no secret, and would match the message's own words.
	if len(value) >= 6 {
		message = strings.ReplaceAll(message, value, "(hidden)")
	}
	return errors.New(message)
}
