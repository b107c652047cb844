package disk

import (
	"testing"
	"time"

	"github.com/headwater/headwater/internal/state/store"
)

func TestCheckpointIsOfUseOnlyIfTheTailHasEveryDeletion(t *testing.T) {
	now := time.Now()
	log := store.Changelog{TopicID: "id", Low: 10, High: 100, TombstonesLast: 24 * time.Hour, Now: now}
	for at, usable := range map[checkpoint]bool{
		{"id", 10, now.Add(-11 * time.Hour)}:  true,
		{"id", 99, now.Add(-999 * time.Hour)}: true,
		{"id", 98, now.Add(-13 * time.Hour)}:  false,
		{"id", 98, now.Add(13 * time.Hour)}:   false,
		{"id", 9, now}:                        false,
		{"id", 101, now}:                      false,
		{"other", 100, now}:                   false,
	} {
		if err := at.check(log); (err == nil) != usable {
			t.Errorf("%v: %v", at, err)
		}
	}
}
