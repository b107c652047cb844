package topology

import (
	"fmt"
	"regexp"
	"strings"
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

// Changelog names the topic that holds the listener's state, on its own cluster.
func (l *Listener) Changelog() string {
	_, topic := SplitTopic(l.Topics[0])
	return strings.TrimSuffix(l.Topics[0], topic) + l.Group + "-changelog"
}

// DeadLetters names the topic that takes the failed records of another.
func DeadLetters(topic string) string { return topic + "-dlt" }
