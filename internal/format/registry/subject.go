package registry

import (
	"errors"
	"strings"

	"github.com/headwater/headwater/codec"
)

// Chosen returns a format's optional argument, or else the default.
func Chosen(given []codec.Registration) (as codec.Registration, _ error) {
	if len(given) > 1 {
		return as, errors.New("a format takes one codec.Registration; set all its fields in that")
	} else if len(given) == 1 {
		as = given[0]
	}
	return as, nil
}

// CheckName returns an error if the strategy needs a record's name and there is none.
func (r *Registry) CheckName(name string) error {
	if name == "" && r.strategy != codec.TopicName {
		return errors.New("the subject name strategy needs a named Avro type, or a JSON schema with a title")
	}
	return nil
}

// Context names the registry's context, in a form that is fit only for comparing.
func (r *Registry) Context() string { return r.qualifier }

// use is one kind of record on one side of a topic.
type use struct {
	topic string
	key   bool
	name  string
}

func (u use) subject(strategy codec.SubjectStrategy) string {
	switch {
	case strategy == codec.RecordName:
		return u.name
	case strategy == codec.TopicRecordName:
		return u.topic + "-" + u.name
	case u.key:
		return u.topic + "-key"
	default:
		return u.topic + "-value"
	}
}

// qualify puts a subject in a context, unless it names its own.
func qualify(qualifier, subject string) string {
	if strings.HasPrefix(subject, ":.") {
		return subject
	}
	return qualifier + subject
}

// qualifierOf returns the ":.name:" with which a subject starts, or nothing.
func qualifierOf(subject string) string {
	rest, qualified := strings.CutPrefix(subject, ":.")
	if name, _, closed := strings.Cut(rest, ":"); qualified && closed && name != "" {
		return ":." + name + ":"
	}
	return ""
}

// firstTopic is the topic that a record was written for, which a retry and a dead
// letter have in a header. The first such header is the oldest.
func firstTopic(at codec.Place) string {
	for _, h := range at.Headers {
		if (h.Name == "kafka_original-topic" || h.Name == "kafka_dlt-original-topic") && len(h.Value) > 0 {
			return string(h.Value)
		}
	}
	return at.Topic
}
