package disk

import (
	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/internal/state/store"
)

const (
	// minCounted is the length from which a map's is remembered. A shorter one is a single read.
	minCounted = 32
	// maxCounts bounds those of one partition.
	maxCounts = 1 << 14
)

// Len reads a large map once, and from then on follows its changes.
func (s *partitionStore) Len(k store.Key) (n int, err error) {
	prefix := string(store.Key{Store: k.Store, Record: k.Record}.Bytes())
	s.mu.Lock()
	n, known := s.counts[prefix]
	s.mu.Unlock()
	if known {
		return n, nil
	}
	if err = s.scan(prefix, changelog.After(prefix), 128, func(entry) bool { n++; return true }); err != nil || n < minCounted {
		return n, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.counts == nil {
		s.counts = map[string]int{}
	}
	for other := range s.counts {
		if len(s.counts) < maxCounts {
			break
		}
		delete(s.counts, other)
	}
	s.counts[prefix] = n
	return n, nil
}

func (s *partitionStore) counted(prefix string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, known := s.counts[prefix]
	return known
}

// recount comes before a change to an entry, and its result after it.
func (s *partitionStore) recount(prefix string, k store.Key) func() {
	before, beforeErr := s.Get(k)
	return func() {
		after, afterErr := s.Get(k)
		s.mu.Lock()
		defer s.mu.Unlock()
		switch _, known := s.counts[prefix]; {
		case !known || beforeErr != nil || afterErr != nil:
			delete(s.counts, prefix)
		case before.Data == nil && after.Data != nil:
			s.counts[prefix]++
		case before.Data != nil && after.Data == nil:
			s.counts[prefix]--
		}
	}
}
