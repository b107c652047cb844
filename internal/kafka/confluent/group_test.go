//go:build cgo

package confluent

import (
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/testkit/harness"
)

// With the client's own timeouts, this aborts the test's process.
func TestAskingAboutAGroupThroughAnOutageIsSafe(t *testing.T) {
	k := harness.NewKafka(t, harness.Private())
	a, err := newAdmin(kafka.Config{Brokers: []string{k.Brokers}, Log: zap.NewNop()})
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	answers := func() bool {
		_, err := a.Owners(t.Context(), "g")
		return err == nil
	}
	harness.Eventually(t, "an answer", answers)
	k.StopBroker()

	// The broker returns once requests have begun to time out, while more of them do.
	var asking sync.WaitGroup
	timedOut := make(chan bool, 30)
	for i := range cap(timedOut) {
		asking.Add(1)
		time.AfterFunc(time.Duration(i)*100*time.Millisecond, func() {
			defer asking.Done()
			timedOut <- !answers()
		})
	}
	for range 3 {
		<-timedOut
	}
	k.StartBroker()
	asking.Wait()
	harness.Eventually(t, "an answer after the outage", answers)
}

func TestAnAssignmentFitsUnlessThereIsSomethingToTakeOrGiveUp(t *testing.T) {
	all := []record.TopicPartition{{Topic: "in"}, {Topic: "in", Partition: 1}}
	one := all[:1]
	for name, c := range map[string]struct {
		listed assignment
		held   []record.TopicPartition
		fits   bool
	}{
		"settled":                      {assignment{all, all}, all, true},
		"idle":                         {assignment{}, nil, true},
		"waiting for another member":   {assignment{one, all}, one, true},
		"one to take":                  {assignment{all, all}, one, false},
		"one to give up":               {assignment{one, one}, all, false},
		"one to give up, still listed": {assignment{all, one}, all, false},
	} {
		if got := c.listed.fits(c.held); got != c.fits {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
