package commit

import (
	"testing"
	"time"

	"github.com/headwater/headwater/internal/testkit/bubble"
)

func TestProcessesThatKeepFencingEachOtherLeaveTimeForASlowHandler(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		var x transactions
		for range 10 {
			x.noteLoss()
			// The longest wait, and a moment as the owner.
			time.Sleep(2*x.pause + time.Second)
		}
		if x.pause < time.Minute {
			t.Errorf("after ten losses in a row the pause is %v", x.pause)
		}
		time.Sleep(5 * time.Minute)
		for range 10 {
			if x.noteLoss(); x.pause > time.Second {
				t.Fatalf("after a loss that follows a quiet time the pause is %v", x.pause)
			}
			time.Sleep(90 * time.Second)
		}
	})
}
