package disk

import (
	"errors"
	"fmt"
	"time"

	"github.com/headwater/headwater/internal/state/store"
)

// checkpoint says that a database has every change below Offset.
type checkpoint struct {
	// Topic is the changelog's id, which a topic of the same name does not share.
	Topic  string `json:"topic"`
	Offset int64  `json:"offset"`
	// Since is a time when Kafka had yet to drop, or to start the countdown for, any
	// deletion that the database lacks.
	Since time.Time `json:"since"`
}

// check returns why reading the log from the checkpoint might not give the true
// state, or nil.
func (c checkpoint) check(log store.Changelog) error {
	switch age := log.Now.Sub(c.Since).Abs(); {
	case c.Topic == "" || c.Topic != log.TopicID:
		return errors.New("it belongs to another changelog topic of this name")
	case c.Offset < log.Low || c.Offset > log.High:
		return fmt.Errorf("it is at offset %d, and the changelog spans %d to %d", c.Offset, log.Low, log.High)
	case log.High-c.Offset <= 1:
		// All that follows is the marker of its own last transaction.
		return nil
	case age > log.TombstonesLast/2:
		// The other half is for reading the tail, and for clocks that disagree.
		return fmt.Errorf("it is %v old, so compaction may have dropped deletions that it lacks (delete.retention.ms is %v)", age.Round(time.Second), log.TombstonesLast)
	}
	return nil
}
