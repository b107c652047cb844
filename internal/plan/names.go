package plan

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

var (
	legalName    = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,200}$`)
	legalCluster = regexp.MustCompile(`^[a-z][a-z0-9]*$`)
)

// CheckName refuses a name that could not be part of a topic's name.
func CheckName(what, name string) error {
	if !legalName.MatchString(name) || name == "." || name == ".." {
		return fmt.Errorf("%s %q: use 1 to 200 letters, digits, dots, dashes and underscores", what, name)
	}
	return nil
}

// CheckTopic refuses a name that is neither "topic" nor "cluster/topic".
func CheckTopic(declared string) error {
	cluster, topic := SplitTopic(declared)
	if topic != declared && !legalCluster.MatchString(cluster) {
		return fmt.Errorf("topic %q: the cluster's name before the slash takes lower-case letters and digits", declared)
	}
	return CheckName("topic", topic)
}

// SplitTopic takes a declared name apart. The default cluster's name is "".
func SplitTopic(declared string) (cluster, topic string) {
	if cluster, topic, ok := strings.Cut(declared, "/"); ok {
		return cluster, topic
	}
	return "", declared
}

// SplitList takes apart the topics that a variable names.
func SplitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
}

// Home is a topic's name or a pattern, which names the listener's cluster.
func (l *Listener) Home() string {
	if l.Pattern != "" {
		return l.Pattern
	}
	return l.Topics[0]
}

// Matcher compiles the pattern, which must match a whole name. A derived listener reads
// the matching topics with its suffix.
func (l *Listener) Matcher() (func(topic string) bool, error) {
	_, pattern := SplitTopic(l.Pattern)
	if _, err := regexp.Compile(pattern); err != nil {
		return nil, err
	}
	whole, err := regexp.Compile("^(?:" + pattern + ")$")
	// A pattern must not feed on its own dead letters.
	derived := l.derivedNames()
	return func(topic string) bool { return whole.MatchString(topic) && !derived.MatchString(topic) }, err
}

// Reads reports whether the topic with that declared name is one of the listener's.
func (l *Listener) Reads(topic string) bool {
	if l.Pattern == "" {
		return slices.Contains(l.Topics, topic)
	}
	matches, err := l.Matcher()
	home, _ := SplitTopic(l.Pattern)
	cluster, name := SplitTopic(topic)
	source, own := strings.CutSuffix(name, l.Suffix)
	return err == nil && cluster == home && own && matches(source)
}

// maxPartition bounds a range of them.
const maxPartition = 100_000

var dash = regexp.MustCompile(`\s*-\s*`)

// ParsePartitions takes numbers and ranges, as in "0-3, 8".
func ParsePartitions(list string) (partitions []int32, _ error) {
	for _, item := range SplitList(dash.ReplaceAllString(list, "-")) {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 31)
		last, lastErr := strconv.ParseUint(to, 10, 31)
		if firstErr != nil || lastErr != nil || first > last || last+uint64(len(partitions)) > maxPartition {
			return nil, fmt.Errorf("%.100q is not a partition or a range such as 0-3, up to %d in all", item, maxPartition)
		}
		for p := first; p <= last; p++ {
			partitions = append(partitions, int32(p))
		}
	}
	if len(partitions) == 0 {
		return nil, errors.New("no partition is named")
	}
	return slices.Compact(slices.Sorted(slices.Values(partitions))), nil
}
