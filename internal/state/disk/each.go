package disk

import (
	"sync"

	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/internal/state/store"
)

// Scan implements store.Scanner.
func (s *partitionStore) Scan(name string, users sync.Locker, visit func(store.Key, store.Value) error) error {
	const atOnce = 256
	prefix := changelog.Prefix(name)
	for from, page := prefix, make([]entry, 0, atOnce); ; from, page = page[atOnce-1].Key+"\x00", page[:0] {
		users.Lock()
		err := s.scan(from, changelog.After(prefix), atOnce, func(e entry) bool { page = append(page, e); return len(page) < atOnce })
		users.Unlock()
		for i := 0; i < len(page) && err == nil; i++ {
			var k store.Key
			if k, err = changelog.ParseKey(page[i].Key); err == nil {
				err = visit(k, store.Value{Data: page[i].Value})
			}
		}
		if err != nil || len(page) < atOnce {
			return err
		}
	}
}
