package cli_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/task/ledger"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

func TestSeekMovesAStoppedGroupAndForgetsWhatWasFinished(t *testing.T) {
	s := newScene(t)
	s.CreateTopic("orders", 2)
	start, records := time.Now().Add(-10*time.Hour), keyed(10, 10)
	for i, r := range records {
		r.Timestamp = start.Add(time.Duration(i) * time.Hour)
	}
	s.ProduceTo("orders", 0, records...)
	finishedAbove := ledger.New(3)
	finishedAbove.Deliver(3)
	finishedAbove.Advance(10)
	s.SetCommit("billing", "orders", 0, 3, finishedAbove.Metadata())
	commit := func() int64 { return s.Commits("billing", "orders")[0].At }

	contains(t, s.ok("seek", "billing", "--to", "latest", "--dry-run"), "orders 0 3 10 skips 7", "orders 1 - 0 starts here", "nothing was moved")
	equal(t, "the metadata after a dry run", s.Commits("billing", "orders")[0].Metadata, finishedAbove.Metadata())

	s.ok("seek", "billing", "--to", "3", "--partition", "0")
	equal(t, "the metadata", s.Commits("billing", "orders")[0].Metadata, "")
	equal(t, "partitions with a commit", len(s.Commits("billing", "orders")), 1)
	for to, want := range map[string]int64{"earliest": 0, "latest": 10, "150m": 8, start.Add(30 * time.Minute).Format(time.RFC3339): 1, "1s": 10} {
		contains(t, s.ok("seek", "billing", "--to", to, "--json"), `"applied":true`)
		equal(t, "the commit at "+to, commit(), want)
	}
	s.ok("seek", "newcomer", "--to", "latest", "--topic", "orders")
	equal(t, "a new group's commit", s.Commits("newcomer", "orders")[0].At, 10)

	s.SetCommit("billing", "orders", 0, 5, "")
	s.refuses(1, "--partition", "seek", "billing", "--to", "0")
	s.refuses(1, "runs from 0 to 10", "seek", "billing", "--to", "11", "-p", "0")
	s.refuses(1, "no members and no commits", "seek", "biling", "--to", "latest")
	s.refuses(2, "with its zone", "seek", "billing", "--to", "2026-03-01 08:00")
	s.join("billing", "orders", "pod-1")
	s.WaitBalanced("billing", "orders", 1)
	s.refuses(1, "is running", "seek", "billing", "--to", "earliest")
	equal(t, "the commit after the refusals", commit(), 5)
}

func TestSeekKeepsStateTrueOnlyByResettingIt(t *testing.T) {
	s := newScene(t)
	s.CreateTopic(probe.In, 2)
	s.CreateTopic(probe.Out, 1)
	s.ProduceTo(probe.In, 0, keyed(3, 1)...)
	// countAfterRun is what the state says of the key's three records.
	countAfterRun := func() int {
		replica := s.startProbe(probe.Stateful)
		s.WaitCaughtUp(probe.Group, probe.In)
		replica.Stop()
		var last probe.Result
		results := s.Read(probe.Out)
		check(t, json.Unmarshal(results[len(results)-1].Value, &last))
		return last.Count
	}
	equal(t, "at first", countAfterRun(), 3)

	s.refuses(1, "count twice", "seek", probe.Group, "--to", "earliest")
	equal(t, "the commit after the refusal", s.Commits(probe.Group, probe.In)[0].At, 3)
	s.ok("seek", probe.Group, "--to", "earliest", "--reset-state", "--partition", "1")
	s.ok("seek", probe.Group, "--to", "earliest", "--reset-state", "--dry-run")
	s.ok("seek", probe.Group, "--to", "earliest", "--keep-state")
	equal(t, "with the state kept", countAfterRun(), 6)

	s.ok("seek", probe.Group, "--to", "earliest", "--reset-state")
	s.awaitCommit(probe.Group, probe.In, 0)
	equal(t, "with the state reset", countAfterRun(), 3)
	equal(t, "results", len(s.Read(probe.Out)), 9)
}

func (s scene) awaitCommit(group, topic string, offset int64) {
	s.t.Helper()
	harness.Eventually(s.t, "the new commit", func() bool {
		commit := s.Commits(group, topic)[0]
		return commit.At == offset && commit.Metadata == ""
	})
}

func TestARebuildCountsAReplayedDeadLetterAndItsOriginalOnce(t *testing.T) {
	s := newScene(t)
	s.CreateTopic(probe.In, 1)
	replay := func() {
		s.Produce(probe.In, harness.Record("k0", `{"seq":0}`, "headwater-for-group", s.Name(probe.Group)))
	}
	s.Produce(probe.In, keyed(3, 1)...)
	replay()
	s.CreateTopic(probe.Group+"-changelog", 1, "cleanup.policy=compact")
	s.SetCommit(probe.Group, probe.In, 0, 4, "")

	s.ok("seek", probe.Group, "--to", "earliest", "--reset-state")
	s.awaitCommit(probe.Group, probe.In, 0)
	replay()
	replica := s.startProbe(probe.Stateful)
	s.WaitCaughtUp(probe.Group, probe.In)
	equal(t, "results: the originals, and the replay since", len(s.Read(probe.Out)), 4)
	equal(t, "a warning about the state", strings.Contains(replica.Output(), "not moved with it"), false)

	_, err := s.Admin.CreatePartitions(t.Context(), 1, s.Name(probe.In))
	check(t, err)
	harness.Eventually(t, "the new partition", func() bool { return len(s.Spans(probe.In)) == 2 })
	contains(t, s.exec(tool(t), "doctor", probe.Group).stdout, "partition-count-changed", "built on 1")
}
