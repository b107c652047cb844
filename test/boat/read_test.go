package boat

import (
	"encoding/json"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/headwater/headwater/handlers/boat/nmea"
	"github.com/headwater/headwater/internal/testkit/harness"
)

// gateway accepts one connection at the address, sends the text, and goes away.
func gateway(t *testing.T, addr, text string) {
	t.Helper()
	socket, err := net.Listen("tcp", addr)
	must(t, err)
	defer func() { _ = socket.Close() }()
	must(t, socket.(*net.TCPListener).SetDeadline(time.Now().Add(harness.Patience)))
	conn, err := socket.Accept()
	must(t, err)
	_, err = io.WriteString(conn, text)
	must(t, err)
	must(t, conn.Close())
}

func windLine(angle string) string { return nmea.Format("WIMWV,"+angle+",R,12,N,A") + "\r\n" }

func TestFeedIsFollowedThroughItsOutagesAndCounted(t *testing.T) {
	t.Parallel()
	k, addr := harness.NewKafka(t), harness.FreeAddr(t)
	reader := k.StartReplica(program(t), nil, "read", "tcp://"+addr)
	reader.WaitOutput("no connection to the feed")
	gateway(t, addr, windLine("10")+"$WIMWV,11,R,12,N,A*00\r\n$WIMWV,1")
	k.ReadAtLeast(windTopic, 1)
	gateway(t, addr, nmea.Format("VWVHW,,T,,M,5,N,,K")+"\n"+windLine("20"))

	var got struct {
		Time time.Time
		Seq  int
	}
	value := k.ReadAtLeast(windTopic, 2)[1].Value
	must(t, json.Unmarshal(value, &got))
	want := `","source":"tcp://` + addr + `","seq":2,"talker":"WI","reference":"apparent","angle":20,"knots":12,"boat_knots":5}`
	if time.Since(got.Time).Abs() > harness.Patience || !strings.HasSuffix(string(value), want) {
		t.Errorf("the second record is %s", value)
	}
	if wind := reader.Metric("boat_sentences_total", "result=wind"); wind != 2 {
		t.Errorf("the metrics count %v wind readings", wind)
	}
	for _, cause := range []string{"bad_checksum", "no_checksum"} {
		if n := reader.Metric("boat_bad_sentences_total", "cause="+cause); n != 1 {
			t.Errorf("the metrics count %v with %s", n, cause)
		}
	}
	reader.Stop()
	if !strings.Contains(reader.Output(), "(1 no_checksum, 1 bad_checksum)") {
		t.Error("the summary lacks the causes")
	}
}

func TestReadingsQueuedWhileKafkaIsAwayAreSentBeforeTheReaderStops(t *testing.T) {
	if harness.Apache() {
		t.Skip("Apache Kafka takes longer to restart than the reader waits")
	}
	t.Parallel()
	k, addr := harness.NewKafka(t, harness.Private()), harness.FreeAddr(t)
	reader := k.StartReplica(program(t), map[string]string{"KAFKA_PROPERTY_RECONNECT_BACKOFF_MAX_MS": "200"}, "read", "tcp://"+addr)
	gateway(t, addr, windLine("10"))
	k.ReadAtLeast(windTopic, 1)

	k.StopBroker()
	for range 2 {
		gateway(t, addr, strings.Repeat(windLine("20"), 250))
	}
	harness.Eventually(t, "the feed to be read", func() bool { return reader.Metric("boat_sentences_total", "result=wind") == 501 })
	reader.Signal(syscall.SIGTERM)
	k.StartBroker()
	if code, records := reader.Wait(), k.Read(windTopic); code != 0 || len(records) != 501 {
		t.Errorf("exit code %d, with %d of 501 records", code, len(records))
	}
}

func TestLogThatDidNotReachKafkaIsAFailure(t *testing.T) {
	t.Parallel()
	log, _ := simulate(t, 1, time.Minute)
	nobody := map[string]string{"KAFKA_BROKERS": harness.FreeAddr(t)}
	patient, stopped := harness.Start(t, program(t), nobody, "read", log), harness.Start(t, program(t), nobody, "read", log)
	stopped.WaitOutput("refused")
	if code := stopped.Terminate(); code != 1 || !strings.Contains(stopped.Output(), "before the log's end") {
		t.Errorf("after SIGTERM the exit code is %d", code)
	}
	if code := patient.Wait(); code != 1 || !strings.Contains(patient.Output(), "check KAFKA_BROKERS") {
		t.Errorf("without a broker the exit code is %d", code)
	}
}

func TestMistakeEndsTheCommandAndIsNamed(t *testing.T) {
	t.Parallel()
	log, _ := simulate(t, 1, time.Minute)
	nobody := harness.FreeAddr(t)
	for want, args := range map[string][]string{
		"no such file":         {"read", log + ".gone"},
		"--date":               {"read", log, "--date", "03/04/2026"},
		"the years 1980":       {"read", log, "--date", "0026-04-03"},
		"only for a log":       {"read", "tcp://" + nobody, "--date", "2026-04-03"},
		"the file is empty":    {"demo", writeFile(t, nil)},
		"not a directory":      {"demo", log, "--out", log},
		"INFLUX_URL: want":     {"demo", log, "--out", t.TempDir()},
		"INFLUX_URL: want htt": {"serve"},
		"--duration must be":   {"simulate", "--duration", "0s"},
	} {
		p := harness.Start(t, program(t), map[string]string{"KAFKA_BROKERS": nobody, "INFLUX_URL": "udp://" + nobody}, args...)
		if code := p.Wait(); code <= 0 || !strings.Contains(p.Output(), want) {
			t.Errorf("boat %s exited with %d, want a failure naming %q", args, code, want)
		}
	}
}
