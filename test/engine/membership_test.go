package engine_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

// Under KIP-848 the broker tells a member of an assignment once. Here the test gets
// that answer in place of a frozen replica, whose own next heartbeat then times out.
func TestReplicaThatMissedItsAssignmentJoinsAgain(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.Stateful, 4)
	fake := s.Fake()
	s.env["KAFKA_GROUP_PROTOCOL"] = "consumer"
	first := s.start()
	s.send(s.records(100, 40)...)
	s.waitCaughtUp()

	first.Freeze()
	beat := s.heartbeatOfTheOnlyMember()
	second := s.launch()
	harness.Eventually(t, "the first replica's new assignment", func() bool {
		answer, err := beat.RequestWith(t.Context(), s.Client)
		if err != nil || answer.ErrorCode != 0 {
			t.Fatalf("heartbeat: %+v, %v", answer, err)
		}
		return answer.Assignment != nil
	})
	fake.ControlKey(beat.Key(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		return nil, nil, r.(*kmsg.ConsumerGroupHeartbeatRequest).MemberID == beat.MemberID
	})
	first.Thaw()

	stopLoad := s.load()
	s.waitMetric(second, 2, "headwater_partitions", "state=running")
	s.WaitBalanced(probe.Group, probe.In, 2)
	stopLoad()
	s.waitCaughtUp()
	s.wantExactOutput()
}

func (s *scene) heartbeatOfTheOnlyMember() *kmsg.ConsumerGroupHeartbeatRequest {
	s.t.Helper()
	beat := kmsg.NewPtrConsumerGroupHeartbeatRequest()
	beat.Group = s.Name(probe.Group)
	groups, err := s.Admin.DescribeConsumerGroups(s.t.Context(), beat.Group)
	members := groups[beat.Group].Members
	if err != nil || len(members) != 1 {
		s.t.Fatalf("the members are %v: %v", members, err)
	}
	beat.MemberID, beat.MemberEpoch = members[0].MemberID, members[0].MemberEpoch
	return beat
}
