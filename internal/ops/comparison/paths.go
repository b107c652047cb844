package comparison

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// leaves are all that a value has: by its JSON path, the JSON of each part that has no parts.
type leaves map[string]string

var plainName = regexp.MustCompile(`^[\pL_][\pL\pN_-]*$`)

func member(path, name string) string {
	if plainName.MatchString(name) {
		return path + "." + name
	}
	return fmt.Sprintf("%s[%q]", path, name)
}

// add takes JSON, or else any bytes as one leaf.
func (l leaves) add(path string, data []byte) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	switch {
	case data == nil:
		l[path] = "no value"
	case json.Valid(data) && decoder.Decode(&value) == nil:
		l.walk(path, value)
	default:
		l.addText(path, data)
	}
}

func (l leaves) addText(path string, data []byte) {
	if l[path] = "base64 " + base64.StdEncoding.EncodeToString(data); utf8.Valid(data) {
		l[path] = fmt.Sprintf("%q", data)
	}
}

func (l leaves) walk(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, part := range value {
			l.walk(member(path, name), part)
		}
		if len(value) == 0 {
			l[path] = "{}"
		}
	case []any:
		for i, part := range value {
			l.walk(fmt.Sprintf("%s[%d]", path, i), part)
		}
		if len(value) == 0 {
			l[path] = "[]"
		}
	case string:
		l[path] = fmt.Sprintf("%q", value)
	case nil:
		l[path] = "null"
	default:
		l[path] = fmt.Sprint(value)
	}
}

// Change is a path at which two values differ. A side that lacks it is empty.
type Change struct {
	Path   string `json:"path"`
	Before string `json:"production"`
	After  string `json:"shadow"`
}

// changes are in the order of their paths.
func changes(before, after leaves) (all []Change) {
	both := maps.Clone(before)
	maps.Copy(both, after)
	for _, path := range slices.Sorted(maps.Keys(both)) {
		if before[path] != after[path] {
			all = append(all, Change{path, before[path], after[path]})
		}
	}
	return all
}

// ErrPath is wrapped by the error about one of [Options.Ignore].
var ErrPath = errors.New("not a path as differences show them, such as $.time, $.items[*].id or headers.sent-at")

// ignoring matches the paths and all under them. In a path, [*] stands for any index.
func ignoring(paths []string) (*regexp.Regexp, error) {
	// These differ from one run to the next.
	either := []string{`headers\.(traceparent|tracestate|baggage|retry_topic-backoff-timestamp|kafka_(dlt-)?exception-stacktrace)`}
	for _, path := range paths {
		if !strings.HasPrefix(path, "$") && !strings.HasPrefix(path, "headers") || !utf8.ValidString(path) {
			return nil, fmt.Errorf("%.100q is %w", path, ErrPath)
		}
		either = append(either, strings.ReplaceAll(regexp.QuoteMeta(path), `\[\*\]`, `\[\d+\]`))
	}
	return regexp.Compile(`^(` + strings.Join(either, "|") + `)($|[.\[])`)
}
