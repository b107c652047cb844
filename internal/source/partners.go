package source

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/headwater/headwater/internal/format/keyform"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
)

// sampleKeys is how many keys of a topic are remembered.
const sampleKeys = 512

// Partners notices producers that encode keys, or spread them over a listener's topics, in different ways.
// A key's records then miss each other, and each finds only a part of its state.
type Partners struct {
	partitions int32
	// needed is how many keys it takes to tell a partitioner. So many fit one by chance once in ten thousand times.
	needed int

	mu sync.RWMutex
	// topics are in the listener's order. state speaks for a topic that has been silent since the start.
	topics []*spread
	state  *spread
	// conflict is set while two topics are known to differ throughout.
	conflict error
}

// spread is what the keys of a topic, or of the state, have shown.
type spread struct {
	name string
	// keys has the partitions of the first few, by their hash. fits counts those that each known partitioner would choose.
	keys map[uint64]int32
	fits []int
	// follows has the partitioners that explain all but a few strays.
	follows []kafka.Partitioner
	// forms are those of the keys, up to maxForms.
	forms []keyform.Form
}

func newSpread(name string) *spread {
	return &spread{name: name, keys: map[uint64]int32{}, fits: make([]int, len(kafka.Partitioners))}
}

// NewPartners returns nil where keys cannot miss each other.
func NewPartners(topics []string, partitions int32) *Partners {
	if len(topics) < 2 {
		return nil
	}
	c := &Partners{partitions: partitions, needed: int(math.Ceil(4 / math.Log10(float64(max(partitions, 2))))), state: newSpread("the listener's state")}
	for _, name := range topics {
		c.topics = append(c.topics, newSpread(name))
	}
	return c
}

// learn notes where a key is, and returns how many the spread has.
func (c *Partners) learn(s *spread, key []byte, partition int32) (keys int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	hash := xxhash.Sum64(key)
	if _, known := s.keys[hash]; known || len(key) == 0 || len(s.keys) == sampleKeys {
		return len(s.keys)
	}
	s.keys[hash], s.follows = partition, nil
	if form := keyform.Of(key); len(s.forms) < maxForms && !slices.Contains(s.forms, form) {
		s.forms = append(s.forms, form)
	}
	for i, p := range kafka.Partitioners {
		if p.Of(key, c.partitions) == partition {
			s.fits[i]++
		}
		if s.fits[i] >= c.needed && 10*s.fits[i] >= 9*len(s.keys) {
			s.follows = append(s.follows, p)
		}
	}
	c.conflict = c.compare()
	return len(s.keys)
}

// LearnState takes a few keys of a store that has no other user yet.
func (c *Partners) LearnState(partition int32, state store.Store, declared []*plan.Store) {
	if c == nil {
		return
	}
	for _, s := range declared {
		left := 4 * c.needed
		sampleState(state, s, func(key []byte) bool { left--; return c.learn(c.state, key, partition) < sampleKeys && left > 0 })
	}
}

// compare needs the lock. Another partitioner agrees on half the keys at most.
func (c *Partners) compare() error {
	for _, a := range c.topics {
		for _, b := range c.topics {
			if !a.mayMeet(b) {
				return fmt.Errorf("the keys of %s are %s, and those of %s are %s; have a listener without state emit one topic's records with keys like the other's, and join that",
					a.name, a.forms[0].Name, b.name, b.forms[0].Name)
			}
			near := func(p kafka.Partitioner) bool {
				return 4*b.fits[slices.IndexFunc(kafka.Partitioners, func(known kafka.Partitioner) bool { return known.Name == p.Name })] > 3*len(b.keys)
			}
			if len(a.follows) > 0 && len(b.keys) >= 2*c.needed && !slices.ContainsFunc(a.follows, near) {
				return fmt.Errorf("the keys of %s follow %s, and those of %s follow %s; %s", a.name, a.partitioner(), b.name, b.partitioner(), samePartitioner)
			}
		}
	}
	return nil
}

// maxForms is where a topic's keys are too varied to tell anything.
const maxForms = 16

// mayMeet is false if the two encode their keys in different ways, so that equal keys have other bytes.
func (s *spread) mayMeet(other *spread) bool {
	return len(s.forms)%maxForms == 0 || len(other.forms)%maxForms == 0 || slices.ContainsFunc(s.forms, func(a keyform.Form) bool {
		return slices.ContainsFunc(other.forms, func(b keyform.Form) bool { return keyform.MayMeet(a, b) })
	})
}

const samePartitioner = "give all producers the same partitioner"

func (s *spread) partitioner() string {
	if len(s.follows) == 0 {
		return "another partitioner"
	}
	return s.follows[0].Name
}

// Check returns why a record may not be where its key's other records are.
func (c *Partners) Check(r *record.Record) error {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.conflict != nil || len(r.Key) == 0 || r.Offset == record.NoOffset {
		return c.conflict
	}
	for _, other := range c.topics {
		if other.name == r.Topic {
			continue
		}
		name, home := other.name, r.Partition
		if len(other.keys) < c.needed && len(c.state.follows) > 0 {
			name, other = "the state that it shares with "+name, c.state
		}
		if len(other.follows) == 0 {
			if seen, known := other.keys[xxhash.Sum64(r.Key)]; known {
				home = seen
			}
		} else if !slices.ContainsFunc(other.follows, func(p kafka.Partitioner) bool { return p.Of(r.Key, c.partitions) == r.Partition }) {
			home = other.follows[0].Of(r.Key, c.partitions)
		}
		if home != r.Partition {
			return fmt.Errorf("the key is in partition %d of %s, but belongs in partition %d of %s; %s", r.Partition, r.Topic, home, name, samePartitioner)
		}
	}
	return nil
}
