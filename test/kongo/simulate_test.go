package kongo

import (
	"strings"
	"testing"

	"github.com/headwater/headwater/handlers/kongo/simulator"
	"github.com/headwater/headwater/internal/testkit/harness"
)

func TestSimulateExitsOnceEveryEventIsInKafka(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t)
	simulate := harness.Start(t, program(t), k.Env(), "simulate", "--warehouses=2", "--trucks=3", "--goods=40", "--rounds=4", "--seed=7")
	if code := simulate.Wait(); code != 0 {
		t.Fatalf("exit code %d", code)
	}

	want := 0
	for range (simulator.World{Warehouses: 2, Trucks: 3, Goods: 40, Rounds: 4, Seed: 7}).Events() {
		want++
	}
	if pass := referencePass(k.Read(eventsTopic)); pass.Events != want || pass.DeadLetters != 0 {
		t.Errorf("%d events of which %d are invalid, want %d valid ones", pass.Events, pass.DeadLetters, want)
	}
}

func TestAMistakeEndsTheCommandAndIsNamed(t *testing.T) {
	t.Parallel()
	nobody := harness.FreeAddr(t)
	for command, want := range map[string]string{
		"simulate --warehouses 0": "warehouses must be at least 1",
		"simulate --goods -5":     "goods must be at least 0",
		"simulate --rate -1":      "rate must be at least 0",
		"simulate --rounds many":  "--rounds",
		"simulate":                "check KAFKA_BROKERS",
		"demo --rate 0":           "rate must be at least 1",
		"demo":                    "cannot reach Kafka at " + nobody,
	} {
		p := harness.Start(t, program(t), map[string]string{"KAFKA_BROKERS": nobody}, strings.Fields(command)...)
		code := p.Wait()
		lines := strings.Split(strings.TrimSpace(p.Output()), "\n")
		if last := lines[len(lines)-1]; code <= 0 || !strings.Contains(last, want) {
			t.Errorf("kongo %s exited with %d after %q, want a failure naming %q", command, code, last, want)
		}
	}
}
