package kongo

import (
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
)

// release is the commit whose groups, commits and changelogs later builds must take over.
const release = "515cd6d"

func TestOutputIsExactThroughRollsBetweenTheReleaseAndBothClients(t *testing.T) {
	if harness.Franz {
		t.Skip("runs with the tests of the default build, because the release needs cgo")
	}
	onBothProtocols(t, func(t *testing.T, protocol string) {
		released, confluent, franz := harness.BuildAt(t, release, "./cmd/kongo"), program(t), harness.BuildOnFranz(t, "./cmd/kongo")
		s := startServiceFrom(t, released, protocol, 2)
		for _, s.program = range []string{confluent, franz, confluent, released} {
			// The group works on after each step, so each build also hands over to the
			// other while they share it.
			for range 2 {
				s.add(1)
				s.waitWorking(3)
				s.takeOldest().Stop()
			}
			s.waitWorking(2)
		}
		s.finishExact()
	})
}
