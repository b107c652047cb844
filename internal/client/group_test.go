package client

import (
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/harness"
)

// With the client's own timeouts, this aborts the test's process.
func TestAskingAboutAGroupThroughAnOutageIsSafe(t *testing.T) {
	k := harness.NewKafka(t, harness.Private())
	a, err := NewAdmin(Config{Brokers: []string{k.Brokers}, Log: zap.NewNop()})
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
