package kongo

import (
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
)

func TestOutputIsExactThroughScalingAndARollingRestart(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, protocol string) {
		s := startService(t, protocol, 1)
		s.add(2)
		s.waitWorking(3)
		// As a Deployment rolls: the old replica goes as soon as the new one is ready.
		for range 3 {
			s.add(1)
			s.replicas[3].WaitReady()
			s.takeOldest().Stop()
		}
		s.waitWorking(3)
		s.takeOldest().Stop()
		s.takeOldest().Stop()
		s.waitWorking(1)
		s.finishExact()
	})
}

func TestOutputIsExactAfterSIGKILLOfOneReplicaAndThenOfAll(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, protocol string) {
		s := startService(t, protocol, 3)
		s.takeOldest().Kill()
		s.waitWorking(2)

		s.takeOldest().Kill()
		s.takeOldest().Kill()
		s.waitMoreEvents()
		s.add(1)
		s.waitWorking(1)
		s.finishExact()
	})
}

func TestOutputIsExactAfterAReplicaIsFrozenPastItsSession(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, protocol string) {
		s := startService(t, protocol, 2)
		frozen := s.replicas[0]
		frozen.Freeze()
		s.waitWorking(1)

		// It wakes with stale state and records that the other has handled since.
		frozen.Thaw()
		s.waitWorking(2)
		s.finishExact()
	})
}

func TestOutputIsExactAfterTheBrokerStopsAndAfterItCrashes(t *testing.T) {
	t.Parallel()
	s := startService(t, "classic", 2, harness.Restartable())
	for _, kill := range []bool{false, true} {
		s.RestartNode(s.Coordinator(group), kill)
		s.waitWorking(2)
	}
	s.finishExact()
}
