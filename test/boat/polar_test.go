package boat

import (
	"bytes"
	"image/png"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/handlers/boat/polar"
	"github.com/headwater/headwater/handlers/boat/simulator"
	"github.com/headwater/headwater/internal/testkit/harness"
)

func TestPolarIsTheSameAfterAKillAndAReplay(t *testing.T) {
	t.Parallel()
	first, each := simulate(t, 1, time.Hour)
	second, _ := simulate(t, 2, time.Hour)

	calm, rough := harness.NewKafka(t), harness.NewKafka(t)
	succeed(t, calm.Env(), "read", second)
	succeed(t, calm.Env(), "read", first)
	undisturbed := serve(t, calm, nil)

	victim := serve(t, rough, nil)
	succeed(t, rough.Env(), "read", first)
	rough.WaitCaughtUp(polarGroup, windTopic)
	reading := harness.Start(t, program(t), rough.Env(), "read", second)
	rough.ReadAtLeast(windTopic, each+1)
	victim.Kill()
	if code := reading.Wait(); code != 0 {
		t.Fatalf("the reader exited with %d", code)
	}
	succeed(t, rough.Env(), "read", first)

	got, want := served(t, rough, serve(t, rough, nil)), served(t, calm, undisturbed)
	if want.Samples() != 2*each || !maps.Equal(got, want) {
		t.Errorf("the polars differ, with %d and %d of %d samples", got.Samples(), want.Samples(), 2*each)
	}
}

func TestDemoRecoversTheSimulatedBoatsPolarWithNoSetUp(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new")
	output := succeed(t, map[string]string{"KAFKA_BROKERS": harness.FreeAddr(t), "KAFKA_PREFIX": "elsewhere."}, "demo", "--out", dir)
	file := func(name string) []byte {
		content, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		return content
	}

	filled := 0
	for bin, cell := range parseDiagram(t, file("polar.json")) {
		if cell.Samples < polar.MinSamples {
			continue
		}
		filled++
		if best := simulator.BestSpeed(float64(bin.WindKnots), float64(bin.Angle)); math.Abs(cell.Knots/best-1) > 0.15 {
			t.Errorf("%+v, but the boat's best is %.1f knots", cell, best)
		}
	}
	if table := strings.Join(strings.Fields(string(file("polar.pol"))), " "); filled < 100 || !strings.Contains(output, table) {
		t.Errorf("%d bins have a speed, and the table is %s", filled, table)
	}
	if _, err := png.Decode(bytes.NewReader(file("polar.png"))); err != nil || !bytes.Contains(file("polar.svg"), []byte("7,200 samples")) {
		t.Errorf("the plots are not of all samples: %v", err)
	}
}

func TestDemoStoresAUsersLogOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	db := startInfluxd(t)
	log, each := simulate(t, 1, 10*time.Minute)
	if output := succeed(t, db.env(), "demo", log, "--out", t.TempDir()); !strings.Contains(output, "Stored 900 readings") {
		t.Errorf("the demo says %s", output)
	}
	db.requirePoints(each, each, each)

	env := db.env()
	env["INFLUX_DATABASE"] = "brief"
	db.query("CREATE DATABASE brief WITH DURATION 1h")
	p := harness.Start(t, program(t), env, "demo", writeFile(t, []byte(windLine("10"))), "--out", t.TempDir())
	if code := p.Wait(); code != 1 || !strings.Contains(p.Output(), "InfluxDB refused 1 of 1 readings") {
		t.Errorf("with a refused reading the exit code is %d", code)
	}
}
