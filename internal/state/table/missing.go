package table

import (
	"fmt"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/format/keyform"
	"github.com/headwater/headwater/internal/state/store"
)

// A key that cannot be read may be the very one that a look-up asks for. So while a table has such
// a key, a look-up that finds nothing is an error.

func unreadableKey(key []byte) store.Key { return store.Key{Store: "unreadable", Field: string(key)} }

// keysSeen is what the topic's keys have been like.
type keysSeen struct {
	// Readable is set once a key has been of the declared format.
	Readable bool `json:"readable,omitempty"`
	// Others describes the records that came before it.
	Others string `json:"others,omitempty"`
	// Unreadable is set once a key could not be read.
	Unreadable bool `json:"unreadable,omitempty"`
}

// noteKey reports whether the entry has a key to store its row under.
func (t *Table) noteKey(c *changes, e *entry) bool {
	seen := &t.at.Keys
	switch {
	case e.Key == nil:
		if !seen.Readable && seen.Others == "" && e.Value != nil {
			seen.Others = "its records have no keys, so have a listener emit them with keys to another topic"
		}
		return false
	case e.badKey != nil:
		var why []byte
		if e.Row != nil || e.badValue != nil {
			why = fmt.Appendf(nil, "the key %.100q at %d:%d cannot be read: %v; correct the table's key type or listener.KeyFormat, or delete that record with a tombstone",
				e.Key, e.Partition, e.Offset, e.badKey)
		}
		if !seen.Unreadable && why != nil {
			seen.Unreadable = true
			t.Log.Error("the table has a key that it cannot read, so look-ups that find nothing fail", zap.ByteString("cause", why))
		}
		c.put(unreadableKey(e.Key), why)
		return false
	case seen.Readable:
	case !t.declared.Keys.Text:
		seen.Readable, seen.Others = true, ""
	default:
		form := keyform.Of(e.Key)
		if seen.Readable, seen.Others = form == keyform.Text, ""; !seen.Readable {
			seen.Others = "its keys are not text but " + form.Name + ", so give it listener.KeyFormat with " + form.Format
		}
	}
	return true
}

// checkMissing returns an error unless a key without a row is sure to have none. It needs the lock.
func (t *Table) checkMissing(key []byte) error {
	if others := t.at.Keys.Others; others != "" && (!t.declared.Keys.Text || keyform.Of(key) == keyform.Text) {
		return fmt.Errorf("table %s cannot have the key %.100q: %s", t.topic, key, others)
	} else if !t.at.Keys.Unreadable {
		return nil
	}
	page, err := t.rows.Page(unreadableKey(nil), make([]store.Entry, 0, 1))
	if err != nil {
		return t.diskError(err)
	} else if len(page) > 0 {
		return fmt.Errorf("table %s cannot tell whether it has the key %.100q: %s", t.topic, key, page[0].Data)
	}
	return nil
}
