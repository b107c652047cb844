package plan

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/headwater/headwater/internal/environ"
	"github.com/headwater/headwater/internal/process/failure"
)

// The placeholders in a [Naming].
const (
	topicPlaceholder = "{topic}"
	groupPlaceholder = "{group}"
)

// DeadLetterSuffix follows the name of a group that reads dead letters, and by default that of their topic.
const DeadLetterSuffix = "-dlt"

// Naming is how the topics that go with a listener are named, by its service and by the command
// line alike. An empty field is the default.
type Naming struct {
	DeadLetterTopic string `split_words:"true" default:"{topic}-dlt"`
	RetrySuffix     string `split_words:"true" default:"-retry"`
	ChangelogTopic  string `split_words:"true" default:"{group}-changelog"`
}

// LoadNaming reads the KAFKA_* variables.
func LoadNaming(vars environ.Vars) (n Naming, mistakes []error) {
	mistakes = vars.Load("KAFKA", &n)
	tidy := strings.NewReplacer("${", "{", "{TOPIC}", topicPlaceholder, "{GROUP}", groupPlaceholder)
	for _, value := range []*string{&n.DeadLetterTopic, &n.RetrySuffix, &n.ChangelogTopic} {
		*value = tidy.Replace(tidy.Replace(strings.TrimSpace(*value)))
	}
	if err := CheckDeadLetterTopic(n.deadLetterTopic()); err != nil {
		mistakes = append(mistakes, fmt.Errorf("KAFKA_DEAD_LETTER_TOPIC: %w", err))
	}
	if err := CheckName("suffix", n.retrySuffix()); err != nil {
		mistakes = append(mistakes, fmt.Errorf("KAFKA_RETRY_SUFFIX: %w", err))
	}
	if name := n.Changelog("g"); name == n.ChangelogTopic || name == "g" || !legalName.MatchString(name) {
		mistakes = append(mistakes, errors.New("KAFKA_CHANGELOG_TOPIC: want {group} and some letters, digits, dots, dashes or underscores, as in {group}.state"))
	}
	return n, mistakes
}

// CheckDeadLetterTopic refuses what is neither a name nor one with {topic} in it.
func CheckDeadLetterTopic(template string) error {
	if template == topicPlaceholder || !legalName.MatchString(strings.Replace(template, topicPlaceholder, "t", 1)) {
		return fmt.Errorf("%.100q is neither a topic's name nor one around {topic}, such as {topic}.DLQ", template)
	}
	return nil
}

func (n Naming) deadLetterTopic() string {
	return cmp.Or(n.DeadLetterTopic, topicPlaceholder+DeadLetterSuffix)
}

func (n Naming) retrySuffix() string { return cmp.Or(n.RetrySuffix, "-retry") }

// Changelog names the topic that holds a group's state.
func (n Naming) Changelog(group string) string {
	return strings.Replace(cmp.Or(n.ChangelogTopic, groupPlaceholder+"-changelog"), groupPlaceholder, group, 1)
}

// DeadLetters names the topic that takes the failed records of another, on the same cluster.
func (n Naming) DeadLetters(topic string) string { return fill(n.deadLetterTopic(), topic) }

// fill never gives the topic itself, whose records would fail again and again.
func fill(template, declared string) string {
	_, topic := SplitTopic(declared)
	name := strings.Replace(template, topicPlaceholder, topic, 1)
	if name == topic {
		name += DeadLetterSuffix
	}
	return strings.TrimSuffix(declared, topic) + name
}

// SourceOf is the inverse of [Naming.DeadLetters]. The source is empty for a dead-letter topic
// that all share.
func (n Naming) SourceOf(topic string) (source string, isDeadLetters bool) {
	before, after, own := strings.Cut(n.deadLetterTopic(), topicPlaceholder)
	switch {
	case !own && topic == before+DeadLetterSuffix:
		return before, true
	case !own:
		return "", topic == before
	case len(topic) > len(before)+len(after) && strings.HasPrefix(topic, before) && strings.HasSuffix(topic, after):
		return topic[len(before) : len(topic)-len(after)], true
	}
	return "", false
}

// Diversion is the dead-letter topic for some failures.
type Diversion struct {
	// Topic may have {topic} in it.
	Topic string
	Takes func(*failure.Error) bool
}

// derivedNames matches those of the topics that a listener's settings can make. The default ones
// are among them, since other services may use those.
func (l *Listener) derivedNames() *regexp.Regexp {
	either := []string{`__.*`, `.*-(dlt|retry|retry-\d+|changelog)`, `.*` + regexp.QuoteMeta(l.Naming.retrySuffix()) + `(-\d+)?`}
	anything := strings.NewReplacer(regexp.QuoteMeta(topicPlaceholder), ".+", regexp.QuoteMeta(groupPlaceholder), ".+")
	for _, template := range append(l.deadLetterTemplates(), l.Naming.Changelog(groupPlaceholder)) {
		either = append(either, anything.Replace(regexp.QuoteMeta(template)))
	}
	return regexp.MustCompile("^(?:" + strings.Join(either, "|") + ")$")
}

func (l *Listener) deadLetterTemplates() []string {
	templates := []string{l.Naming.deadLetterTopic()}
	for _, d := range l.Diversions {
		templates = append(templates, d.Topic)
	}
	return templates
}

// DeadLetterSuffix returns what follows a topic's name in that of its dead letters, if it is as
// simple as that.
func (l *Listener) DeadLetterSuffix() (suffix string, simple bool) {
	suffix, simple = strings.CutPrefix(l.Naming.deadLetterTopic(), topicPlaceholder)
	return suffix, simple && len(l.Diversions) == 0
}

// Changelog names the topic that holds the listener's state, on its own cluster.
func (l *Listener) Changelog() string {
	return l.AtHome(l.Naming.Changelog(l.Group))
}

// Anchor names an empty topic that the group of a listener with state and a pattern shares out. No
// matching topic could do that, since replicas see those come and go at different times.
func (l *Listener) Anchor() string { return l.AtHome(l.Naming.Changelog(l.Group + "-anchor")) }

// Joining returns such a listener for some of its topics.
func (l *Listener) Joining(topics []string) *Listener {
	joined := *l
	joined.Pattern, joined.Topics = "", append([]string{l.Anchor()}, topics...)
	return &joined
}

// AtHome gives a topic the name of the listener's cluster.
func (l *Listener) AtHome(topic string) string {
	_, own := SplitTopic(l.Home())
	return strings.TrimSuffix(l.Home(), own) + topic
}

// Origin names the topic that the records of one of the listener's topics were
// first written to.
func (l *Listener) Origin(topic string) string {
	if l.ReadsRetries() {
		return strings.TrimSuffix(topic, l.Suffix)
	}
	return topic
}

// DeadLetters names the topic for a record of another that has failed so. Without a failure, it is the usual one.
func (l *Listener) DeadLetters(topic string, failed *failure.Error) string {
	for _, d := range l.Diversions {
		if failed != nil && d.Takes(failed) {
			return fill(d.Topic, l.Origin(topic))
		}
	}
	return l.Naming.DeadLetters(l.Origin(topic))
}

// DeadLetterTopics names all that [Listener.DeadLetters] can, the usual one first.
func (l *Listener) DeadLetterTopics(topic string) (all []string) {
	if l.Broadcast {
		// Each replica would write the same dead letter, and again at each start.
		return nil
	}
	for _, template := range l.deadLetterTemplates() {
		if name := fill(template, l.Origin(topic)); !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	return all
}

// SuffixOfRetry names the retry topic for the i-th delay as Spring does: by its
// milliseconds, unless all delays are the same.
func (l *Listener) SuffixOfRetry(i int) string {
	if slices.Min(l.RetryDelays) == slices.Max(l.RetryDelays) {
		return l.Naming.retrySuffix()
	}
	return l.Naming.retrySuffix() + "-" + strconv.FormatInt(l.RetryDelays[i].Milliseconds(), 10)
}

// Exits names the topics that a failed record of that topic can go to.
func (l *Listener) Exits(topic string) []string {
	exits := l.DeadLetterTopics(topic)
	for i := range l.RetryDelays {
		exits = append(exits, l.Origin(topic)+l.SuffixOfRetry(i))
	}
	return exits
}
