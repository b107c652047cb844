package ratelimit

import (
	"testing"
	"time"
)

func TestPlacesOfRecordsThatLeftAreNotWaitedFor(t *testing.T) {
	l, now, places := New(1), time.Now(), make([]Place, 1000)
	for i := range places {
		if wait := l.Wait(now, &places[i]); wait != time.Duration(i)*time.Second {
			t.Fatalf("caller %d waits %v", i, wait)
		}
	}
	l.Forget(now)
	if wait := l.Wait(now, new(Place)); wait != time.Second {
		t.Errorf("a new caller waits %v", wait)
	}
	if wait := l.Wait(now.Add(time.Second), &places[1]); wait != time.Second {
		t.Errorf("the holder of a void place waits %v", wait)
	}
}

func TestAPauseDoesNotEndInABurst(t *testing.T) {
	l, now, places := New(1), time.Now(), make([]Place, 3)
	for _, at := range []time.Time{now, now.Add(time.Hour)} {
		for i := range places {
			if wait := l.Wait(at, &places[i]); wait != time.Duration(i)*time.Second {
				t.Fatalf("caller %d waits %v", i, wait)
			}
		}
	}
}
