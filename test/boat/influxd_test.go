package boat

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
)

const (
	influxUser     = "skipper"
	influxPassword = "hush/#1 sea"
	// The name needs quoting in a query and in a URL.
	influxDatabase = `my "boat" & co`
)

// influxd is a real InfluxDB that belongs to one test, and wants a password.
type influxd struct {
	t                     *testing.T
	program, config, addr string
	process               *harness.Process
}

func startInfluxd(t *testing.T) *influxd {
	t.Helper()
	program, err := exec.LookPath("influxd")
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("CI needs influxd: %v", err)
	} else if err != nil {
		t.Skip("needs influxd, from Debian's package influxdb")
	}
	db := &influxd{t: t, program: program, addr: harness.FreeAddr(t)}
	// Debian's build has its own name for the switch of usage reports.
	db.config = writeFile(t, fmt.Appendf(nil, `
reporting-disabled = true
reporting-enabled = false
bind-address = %q
[meta]
dir = %q
[data]
dir = %q
wal-dir = %q
query-log-enabled = false
[monitor]
store-enabled = false
[http]
bind-address = %q
auth-enabled = true
log-enabled = false
`, harness.FreeAddr(t), t.TempDir(), t.TempDir(), t.TempDir(), db.addr))
	db.start()
	db.query(fmt.Sprintf("CREATE USER %s WITH PASSWORD '%s' WITH ALL PRIVILEGES", influxUser, influxPassword))
	return db
}

func (db *influxd) start() {
	db.t.Helper()
	db.process = harness.Start(db.t, db.program, nil, "run", "-config", db.config)
	db.process.WaitOutput("Listening for signals")
}

func (db *influxd) env() map[string]string {
	return map[string]string{"INFLUX_URL": db.addr, "INFLUX_DATABASE": influxDatabase, "INFLUX_USERNAME": influxUser, "INFLUX_PASSWORD": influxPassword}
}

type series struct {
	Columns []string
	Values  [][]json.RawMessage
}

func (db *influxd) query(q string) []series {
	db.t.Helper()
	address := url.URL{Scheme: "http", Host: db.addr, Path: "query", User: url.UserPassword(influxUser, influxPassword)}
	response, err := http.PostForm(address.String(), url.Values{"db": {influxDatabase}, "q": {q}})
	must(db.t, err)
	defer func() { _ = response.Body.Close() }()
	var answer struct {
		Error   string
		Results []struct {
			Error  string
			Series []series
		}
	}
	must(db.t, json.NewDecoder(response.Body).Decode(&answer))
	if len(answer.Results) != 1 || answer.Results[0].Error != "" {
		db.t.Fatalf("%s: %+v", q, answer)
	}
	return answer.Results[0].Series
}

// requirePoints counts by a field that every point of the measurement has.
func (db *influxd) requirePoints(wind, speed, gps int) {
	db.t.Helper()
	for q, want := range map[string]int{
		`SELECT count("knots") FROM "wind"`: wind, `SELECT count("knots") FROM "speed"`: speed, `SELECT count("latitude") FROM "gps"`: gps,
	} {
		got := 0
		for _, s := range db.query(q) {
			must(db.t, json.Unmarshal(s.Values[0][1], &got))
		}
		if got != want {
			db.t.Errorf("%s gives %d, want %d", q, got, want)
		}
	}
}
