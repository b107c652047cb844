package engine

import (
	"testing"
	"time"
)

func TestStateGoesOnThroughTopicsThatComeToMatchAndGo(t *testing.T) {
	inBubble(t, func(r *rig) {
		matching := stateful
		matching.Topics, matching.Pattern = []string{}, "t."
		r.start(matching, counts)
		if r.wait(time.Second); r.Ready() != nil {
			r.t.Fatalf("with no topic: %v", r.Ready())
		}
		add := func(topic string) {
			_ = r.Create(r.t.Context(), topic, 1, 1, nil)
			r.send(topic, "k", "1", "2")
			r.wait(time.Minute)
		}
		add("t2")
		r.wantCount("k", "2")
		add("t1")
		r.wantCount("k", "4")
		r.Delete("t2")
		r.wait(time.Minute)
		r.send("t1", "k", "3")
		r.wantCount("k", "5")
		if err := r.stop(); err != nil {
			r.t.Error(err)
		}
	})
}
