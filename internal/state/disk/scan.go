package disk

import (
	"github.com/headwater/headwater/internal/record"
)

// scan yields the entries in [from, to), and reads them limit at a time. No entry there may be
// put meanwhile, since it notes the gaps that it finds.
func (s *partitionStore) scan(from, to string, limit int, yield func(entry) bool) error {
	// Since the key empty, it has found nothing but that many dead keys.
	empty, dead := from, 0
	reached := func(key string) {
		if dead >= minDead {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.gaps.add(span{empty, key})
		}
	}
	for from != to {
		read, next, err := s.merged(from, to, limit)
		if err != nil {
			return err
		}
		for _, e := range read.entries {
			dead += e.Dead
			if reached(e.Key); !yield(e) {
				return nil
			}
			empty, dead = e.Key+"\x00", 0
		}
		from, dead = next, dead+read.dead
	}
	reached(to)
	return nil
}

// merged returns the first entries in [from, to), and the key to go on from, which is to
// after the last. There can be none although more follow.
func (s *partitionStore) merged(from, to string, limit int) (all scanned, next string, _ error) {
	// Memory comes first: a change leaves it only after it has reached the database.
	newer, parts, to := s.changes(span{from, to}, limit)
	older, err := s.db.Scan(limit, parts...)
	if err != nil {
		return all, "", err
	} else if len(older.entries) == limit {
		to = older.entries[limit-1].Key + "\x00"
	}
	keep := func(e entry) {
		e.Dead, all.dead = e.Dead+all.dead, 0
		all.entries = append(all.entries, e)
	}
	rest := older.entries
	for _, e := range newer {
		if e.Key >= to {
			break
		}
		for ; len(rest) > 0 && rest[0].Key <= e.Key; rest = rest[1:] {
			if rest[0].Key < e.Key {
				keep(rest[0])
			} else {
				all.dead += rest[0].Dead
			}
		}
		if e.Value == nil {
			all.dead++
			continue
		}
		// The database's next dead keys may lie on either side of this one.
		if e.Dead = older.dead; len(rest) > 0 {
			e.Dead = rest[0].Dead
		}
		keep(e)
	}
	for _, e := range rest {
		keep(e)
	}
	all.dead += older.dead
	return all, to, nil
}

// changes returns the first pending ones in a span, and the parts of it that may have entries. Both
// are complete up to the key until.
func (s *partitionStore) changes(whole span, limit int) (newer []entry, parts []span, until string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	parts, until = s.gaps.around(whole, limit)
	for i, part := range parts {
		s.pending.Ascend(part.from, func(key string, change *record.Out) bool {
			if key < part.to {
				newer = append(newer, entry{Key: key, Value: change.Value})
			}
			return key < part.to && len(newer) < limit
		})
		if len(newer) == limit {
			parts[i].to = newer[limit-1].Key + "\x00"
			return newer, parts[:i+1], parts[i].to
		}
	}
	return newer, parts, until
}
