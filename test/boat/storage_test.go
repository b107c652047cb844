package boat

import (
	"fmt"
	"maps"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/handlers/boat/nmea"
	"github.com/headwater/headwater/internal/testkit/harness"
)

func TestReadingsOfOneTimeAreAllStoredAsFloatsAndAReplayOverwritesThem(t *testing.T) {
	t.Parallel()
	db, k := startInfluxd(t), harness.NewKafka(t)
	serve(t, k, db.env())
	// Two logs without a date, of the same second. Whole numbers come first.
	logAt := func(angle int) (log []byte) {
		for _, knots := range []string{"5", "5", "5.5"} {
			for _, body := range []string{"VWVHW,,T,,M," + knots + ",N,,K", fmt.Sprintf("WIMWV,%d,R,12,N,A", angle), "GPGLL,5700,N,01100,E,120000,A"} {
				log = fmt.Appendln(log, nmea.Format(body))
			}
		}
		return log
	}
	for _, angle := range []int{40, 50, 40} {
		succeed(t, k.Env(), "read", writeFile(t, logAt(angle)))
	}
	waitStored(k)
	db.requirePoints(6, 6, 6)

	fields := 0
	for _, s := range db.query("SHOW FIELD KEYS") {
		for _, field := range s.Values {
			if fields++; string(field[1]) != `"float"` {
				t.Errorf("field %s is %s", field[0], field[1])
			}
		}
	}
	if fields != 7 {
		t.Errorf("there are %d fields, want 4 of wind, 1 of speed and 2 of gps", fields)
	}
	for _, topic := range topics {
		if spans := k.Spans(topic); len(spans) != 1 || spans[0].End != 9 {
			t.Errorf("%s holds %v, want 9 records in one partition", topic, spans)
		}
	}
}

func TestInfluxDBKilledMidRunLosesNothing(t *testing.T) {
	t.Parallel()
	db, k := startInfluxd(t), harness.NewKafka(t)
	replica := serve(t, k, db.env())
	first, each := simulate(t, 1, 20*time.Minute)
	second, _ := simulate(t, 2, 20*time.Minute)
	succeed(t, k.Env(), "read", first)
	waitStored(k)

	// Frozen, it accepts connections, so it dies with writes in flight.
	db.process.Freeze()
	succeed(t, k.Env(), "read", second)
	k.WaitCaughtUp(polarGroup, windTopic)
	db.process.Kill()
	replica.WaitOutput("no answer from InfluxDB")
	db.start()

	waitStored(k)
	db.requirePoints(2*each, 2*each, 2*each)
	for _, topic := range topics {
		if letters := k.Read(topic + "-dlt"); len(letters) > 0 {
			t.Errorf("%s has %d dead letters", topic, len(letters))
		}
	}
	replica.Stop()
}

func TestRefusedPointIsDeadLetteredWithoutItsBatch(t *testing.T) {
	t.Parallel()
	db, k := startInfluxd(t), harness.NewKafka(t)
	db.query(fmt.Sprintf("CREATE DATABASE %q WITH DURATION 7d", influxDatabase))
	now := time.Now().UTC().Format(time.RFC3339)
	var records []*kgo.Record
	for seq := range 50 {
		records = append(records, harness.Record("boat", fmt.Sprintf(`{"time":%q,"source":"s","seq":%d,"knots":5}`, now, seq+1)))
	}
	want := map[string]string{}
	for i, c := range map[int]struct{ old, new, cause string }{
		3:  {now, "2001-01-01T00:00:00Z", "beyond retention policy"},
		30: {now, "2002-01-01T00:00:00Z", "beyond retention policy"},
		31: {now, "9999-01-01T00:00:00Z", "not a point that InfluxDB can hold"},
		40: {`"s"`, `"s knots=1\nspeed"`, "not a point that InfluxDB can hold"},
		49: {`,"knots":5`, "", "knots is missing"},
	} {
		records[i].Value = []byte(strings.Replace(string(records[i].Value), c.old, c.new, 1))
		want[string(records[i].Value)] = c.cause
	}
	k.CreateTopic(speedTopic, 1)
	k.Produce(speedTopic, records...)

	serve(t, k, db.env())
	waitStored(k)
	db.requirePoints(0, 45, 0)
	letters := k.Read(speedTopic + "-dlt")
	for _, letter := range letters {
		if got, cause := harness.Header(letter, "kafka_dlt-exception-message"), want[string(letter.Value)]; cause == "" || !strings.Contains(got, cause) {
			t.Errorf("%s is a dead letter for %q, want %q", letter.Value, got, cause)
		}
	}
	if len(letters) != len(want) {
		t.Errorf("there are %d dead letters, want %d", len(letters), len(want))
	}
}

func TestWrongPasswordIsExplainedButNotLoggedAndLosesNothing(t *testing.T) {
	t.Parallel()
	db, k := startInfluxd(t), harness.NewKafka(t)
	log, each := simulate(t, 1, time.Minute)
	succeed(t, k.Env(), "read", log)
	with := func(password string) map[string]string {
		env := db.env()
		address := url.URL{Scheme: "http", Host: db.addr, User: url.UserPassword(influxUser, password)}
		maps.Copy(env, map[string]string{"INFLUX_URL": address.String(), "INFLUX_USERNAME": "", "INFLUX_PASSWORD": "", "LOG_LEVEL": "debug"})
		return env
	}

	wrong := serve(t, k, with("hush-wrong"))
	wrong.WaitOutput("check INFLUX_USERNAME and INFLUX_PASSWORD")
	wrong.Stop()
	db.process.Kill()
	right := serve(t, k, with(influxPassword))
	right.WaitOutput("check INFLUX_URL")
	db.start()
	waitStored(k)
	db.requirePoints(each, each, each)
	if strings.Contains(wrong.Output()+right.Output(), "hush") {
		t.Error("a password is in the log")
	}
}
