package disk

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"github.com/tidwall/btree"

	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/internal/state/store"
)

// partitionStore implements store.Store: a database, under the changes that are not committed yet.
type partitionStore struct {
	db  committed
	log store.Changelog
	// at is the writer's, of which there is one at a time.
	at checkpoint

	mu sync.Mutex
	// pending has the latest change to each changelog key, until that is in the database.
	pending btree.Map[string, *record.Out]
	// counts has, by the prefix of its keys, the length of each large map that has been asked for.
	counts map[string]int
	gaps   gaps
}

func (s *partitionStore) Get(k store.Key) (v store.Value, err error) {
	key := string(k.Bytes())
	s.mu.Lock()
	change, found := s.pending.Get(key)
	s.mu.Unlock()
	if found {
		return store.Value{Data: change.Value}, nil
	}
	v.Data, err = s.db.Get(key)
	return v, err
}

func (s *partitionStore) Put(k store.Key, v store.Value) {
	key := string(k.Bytes())
	if prefix := key[:len(key)-len(k.Field)]; s.counted(prefix) {
		defer s.recount(prefix, k)()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if v.Change.Value != nil {
		s.gaps.fill(key)
	}
	s.pending.Set(key, v.Change)
}

func (s *partitionStore) Page(from store.Key, page []store.Entry) ([]store.Entry, error) {
	prefix := string(store.Key{Store: from.Store, Record: from.Record}.Bytes())
	err := s.scan(prefix+from.Field, changelog.After(prefix), cap(page), func(e entry) bool {
		page = append(page, store.Entry{Field: e.Key[len(prefix):], Value: store.Value{Data: e.Value}})
		return len(page) < cap(page)
	})
	return page, err
}

func (s *partitionStore) Each(name string, visit func(store.Key, store.Value) error) (err error) {
	prefix := changelog.Prefix(name)
	scanErr := s.scan(prefix, changelog.After(prefix), 1000, func(e entry) bool {
		var k store.Key
		if k, err = changelog.ParseKey(e.Key); err == nil {
			err = visit(k, store.Value{Data: e.Value})
		}
		return err == nil
	})
	return cmp.Or(scanErr, err)
}

// Restore moves the checkpoint with each write, so a restore that is cut short goes on from there.
func (s *partitionStore) Restore(records []*record.Record) error {
	entries := make([]entry, len(records))
	for i, r := range records {
		entries[i], s.at.Offset = entry{Key: string(r.Key), Value: r.Value}, r.Offset+1
		if _, err := changelog.ParseKey(entries[i].Key); err != nil {
			return err
		}
	}
	s.mu.Lock()
	s.gaps = gaps{}
	s.mu.Unlock()
	return s.db.Write(entries, s.at)
}

func (s *partitionStore) Restored() (empty bool, _ error) {
	s.at.Offset, s.at.Since = max(s.at.Offset, s.log.High), s.log.Now
	first, err := s.db.Scan(1, span{changelog.AllKeys, changelog.After(changelog.AllKeys)})
	return len(first.entries) == 0, errors.Join(err, s.db.Write(nil, s.at))
}

// Committed may move the checkpoint's time, because the transaction would have failed had anyone
// else written to the changelog by then.
func (s *partitionStore) Committed(outs []*record.Out, since time.Time) {
	var entries []entry
	// Only a key's last change is written: Pebble would step over the others in every scan.
	outs = changelog.Coalesce(outs)
	for _, out := range outs {
		if out.Change {
			entries, s.at.Offset = append(entries, entry{Key: string(out.Key), Value: out.Value}), max(s.at.Offset, out.Next)
		}
	}
	// The database reports its own damage, and otherwise fails only once it is closed.
	if s.at.Since = since; len(entries) == 0 || s.db.Write(entries, s.at) != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, out := range outs {
		if change, _ := s.pending.Get(string(out.Key)); change == out {
			s.pending.Delete(string(out.Key))
		}
	}
}

func (s *partitionStore) Close() error { return s.db.Close() }
