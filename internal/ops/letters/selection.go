package letters

import (
	"slices"
	"strings"
	"time"
)

// Selection picks the letters that meet all of its non-zero fields. A list is met by any one of its entries.
type Selection struct {
	IDs                    []ID
	Group                  string
	Causes, Messages, Keys []string
	Since, Until           time.Time
}

func (s Selection) takes(l Letter) bool {
	// A letter that names no group is taken for the given one only when picked by id.
	return (s.Group == "" || l.Group == s.Group || l.Group == "" && len(s.IDs) > 0) &&
		anyOf(s.Causes, func(cause string) bool { return isCause(l.Failure.Cause, cause) }) &&
		anyOf(s.Messages, func(part string) bool { return strings.Contains(l.Failure.Message, part) }) &&
		anyOf(s.Keys, func(key string) bool { return l.Record.Key != nil && string(l.Record.Key) == key }) &&
		(s.Since.IsZero() || !l.Record.Timestamp.Before(s.Since)) && (s.Until.IsZero() || l.Record.Timestamp.Before(s.Until))
}

func anyOf(list []string, meets func(string) bool) bool {
	return len(list) == 0 || slices.ContainsFunc(list, meets)
}

// isCause takes a class's name with or without its package, in any letter case.
func isCause(class, name string) bool {
	return strings.EqualFold(class, name) || strings.HasSuffix(strings.ToLower(class), "."+strings.ToLower(name))
}
