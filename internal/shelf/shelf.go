// Package shelf keeps one partition's state as bytes, in the order of their changelog
// keys: either all in memory, or on a volume with the uncommitted changes in memory.
// A volume only ever holds what Kafka has committed.
//
// It may import record.
package shelf

import (
	"bytes"
	"sync"

	"github.com/tidwall/btree"

	"github.com/headwater/headwater/internal/record"
)

// Entry is a changelog key with its value, which is nil to delete it.
type Entry struct {
	Key   string
	Value []byte
}

// Shelf is safe for concurrent use, as long as an entry is not read while it is
// changed. The zero value is empty and has no volume.
type Shelf struct {
	volume Volume

	mu      sync.Mutex
	entries btree.Map[string, version]
}

type version struct {
	value []byte
	// change wrote the value. It is nil without a volume.
	change *record.Out
}

// On returns a shelf with what the volume holds.
func On(volume Volume) *Shelf { return &Shelf{volume: volume} }

// Load adds an entry to a shelf that has no volume and is not in use yet.
func (s *Shelf) Load(key string, value []byte) {
	s.entries.Set(key, version{value: bytes.Clone(value)})
}

// Get returns nil for a missing entry.
func (s *Shelf) Get(key string) ([]byte, error) {
	s.mu.Lock()
	v, found := s.entries.Get(key)
	s.mu.Unlock()
	if found || s.volume == nil {
		return v.value, nil
	}
	return s.volume.Get(key)
}

// Page returns the first entries in [from, to), and the key to go on from, which is
// to after the last. A page can be empty although more follow.
func (s *Shelf) Page(from, to string, limit int) (page []Entry, next string, err error) {
	// Memory comes first: an entry leaves it only after it has reached the volume.
	var newer, older []Entry
	s.mu.Lock()
	s.entries.Ascend(from, func(key string, v version) bool {
		if key < to {
			newer = append(newer, Entry{key, v.value})
		}
		return key < to && len(newer) < limit
	})
	s.mu.Unlock()
	if len(newer) == limit {
		to = newer[limit-1].Key + "\x00"
	}
	if s.volume == nil {
		return newer, to, nil
	}
	if older, err = s.volume.Scan(from, to, limit); err != nil {
		return nil, "", err
	} else if len(older) == limit {
		to = older[limit-1].Key + "\x00"
	}
	for _, e := range newer {
		if e.Key >= to {
			break
		}
		for ; len(older) > 0 && older[0].Key <= e.Key; older = older[1:] {
			if older[0].Key < e.Key {
				page = append(page, older[0])
			}
		}
		if e.Value != nil {
			page = append(page, e)
		}
	}
	return append(page, older...), to, nil
}

// Put makes a change, and returns how to take it back.
func (s *Shelf) Put(change *record.Out) (undo func()) {
	key, v := string(change.Key), version{value: change.Value}
	if s.volume != nil {
		v.change = change
	}
	old := s.swap(key, v)
	return func() { s.swap(key, old) }
}

func (s *Shelf) swap(key string, v version) (old version) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if v.change == nil && v.value == nil || v.change != nil && v.change.Shelved {
		old, _ = s.entries.Delete(key)
	} else {
		old, _ = s.entries.Set(key, v)
	}
	return old
}

// Flush moves the changes among outs, which Kafka has committed, to the volume. The
// checkpoint moves past them, and the result is the new one.
func (s *Shelf) Flush(outs []*record.Out, checkpoint Checkpoint) (Checkpoint, error) {
	var changes []*record.Out
	var entries []Entry
	// Only a key's last change is written: Pebble would step over the others in every scan.
	places := map[string]int{}
	for _, out := range outs {
		if !out.Change {
			continue
		}
		changes, checkpoint.Offset = append(changes, out), max(checkpoint.Offset, out.Next)
		if i, again := places[string(out.Key)]; again {
			entries[i].Value = out.Value
		} else {
			key := string(out.Key)
			places[key], entries = len(entries), append(entries, Entry{key, out.Value})
		}
	}
	if len(changes) == 0 {
		return checkpoint, nil
	}
	if err := s.volume.Write(entries, checkpoint); err != nil {
		return checkpoint, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, change := range changes {
		// A running handler may have covered this one, and may yet uncover it.
		change.Shelved = true
	}
	for _, e := range entries {
		if v, _ := s.entries.Get(e.Key); v.change != nil && v.change.Shelved {
			s.entries.Delete(e.Key)
		}
	}
	return checkpoint, nil
}
