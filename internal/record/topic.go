package record

import (
	"fmt"
	"sync/atomic"
)

// Topic is a topic that the service uses.
type Topic struct {
	// Name is the topic's name in Kafka, prefix included.
	Name string
	// Cluster is "" for the default one.
	Cluster string

	facts atomic.Pointer[Facts]
}

// Facts are what the broker last said about a topic.
type Facts struct {
	Partitions int32
	MaxBytes   int
	Compacted  bool
}

// Facts may be called once [Topic.Learn] has been.
func (t *Topic) Facts() Facts { return *t.facts.Load() }

// Known reports whether [Topic.Learn] has been called.
func (t *Topic) Known() bool { return t.facts.Load() != nil }

// Learn replaces the topic's facts.
func (t *Topic) Learn(f Facts) { t.facts.Store(&f) }

// Check returns why the record's topic would never accept it, or nil.
func (o *Out) Check() error {
	facts := o.Topic.Facts()
	if n := o.Size(); n > facts.MaxBytes {
		return fmt.Errorf("a record of %d bytes is too large for topic %s, whose max.message.bytes is %d",
			n, o.Topic.Name, facts.MaxBytes)
	}
	if facts.Compacted && o.Key == nil {
		return fmt.Errorf("topic %s is compacted, so its records need a key", o.Topic.Name)
	}
	return nil
}
