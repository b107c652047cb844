package database_test

import (
	"testing"

	"github.com/headwater/headwater/internal/testkit/deposed"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

func TestADeposedLeaderHasNothingWrittenAgain(t *testing.T) {
	s := newScene(t)
	cluster, module := s.k.Fake(), s.listener(listener.OnEvery((*notary).note))
	s.send("a")
	stop := s.start(module)
	s.wantOutcome("a", "a", "")
	former, err := deposed.Replace(t.Context(), cluster, s.k.Client)
	must(t, err)
	s.send("b", "c")
	s.wantOutcome("a b c", "a b c", "")
	must(t, stop())

	former.Answer(true)
	stop = s.start(module)
	harness.Eventually(t, "the former leader's answers", func() bool { return former.Answers() >= 10 })
	former.Answer(false)
	// librdkafka would hear of the new leader only with its next refresh.
	must(t, stop())
	s.start(module)
	s.send("d")
	s.wantOutcome("a b c d", "a b c d", "")
}
