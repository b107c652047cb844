package shadow_test

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/headwater/headwater/internal/testkit/harness"
)

func TestExplainingAKeyShowsEachInputChangeAndEmitAndWritesNothing(t *testing.T) {
	s := newScene(t)
	_, own := s.withTill()
	began := time.Now().Add(-5 * time.Hour).UTC().Truncate(time.Hour)
	for i, payment := range []struct {
		key, amount string
		minute      time.Duration
	}{{"bob", "9", 0}, {"ada", "1", 0}, {"bob", "9", 5}, {"ada", "2", 10}, {"ada", "-1", 20}, {"ada", "4", 120}, {"ada", "0", 130}} {
		r := harness.Record(payment.key, payment.amount)
		r.Timestamp = began.Add(payment.minute * time.Minute)
		if s.ProduceTo("payments", 0, r); i == 0 {
			var before kadm.Offsets
			before.AddOffset(s.Name("payments"), 0, 1, -1)
			_, err := s.Admin.DeleteRecords(t.Context(), before)
			must(t, err)
		}
	}
	production := s.start("till")
	s.WaitCaughtUp("till", "payments")
	production.Stop()
	const count = `SELECT count(*) FROM payments`
	before, written := s.productions(), rows(t, s.env["DATABASE_URL"], count)

	s.env[buildVariable] = "till"
	maps.Copy(s.env, own)
	_, refusal := s.headwater(1, "explain", "till", "ada", "--", os.Args[0])
	contains(t, refusal, "HEADWATER_SHADOW_CALLS")
	s.env["HEADWATER_SHADOW_CALLS"] = "harmless"
	_, refusal = s.headwater(1, "explain", "til", "ada", "--", os.Args[0])
	contains(t, refusal, `no listener in group "til"`)
	shown, _ := s.headwater(0, "explain", "till", "ada", "--", os.Args[0])
	at := func(minute time.Duration) string {
		return began.Add(minute * time.Minute).Format("2006-01-02T15:04:05.000Z")
	}
	contains(t, shown, "Note: Retention has deleted the oldest records of "+s.Name("payments"),
		at(0)+" payments/0:1 1 state total: none -> 1 state thanks thanks: none ->",
		at(10)+" payments/0:3 2 state total: 1 -> 3", `emits receipts k {"total":3}`,
		at(20)+" payments/0:4 -1 fails a payment is not negative emits payments-dlt ada because: a payment is not negative "+at(70)+" a window or timer is due",
		"-> none emits notes ada thanks for 2 "+at(120), at(130)+" payments/0:6 0 state total: 7 -> none")
	equal(t, "timers that have fired", strings.Count(shown, "thanks for"), 1)
	asJSON, _ := s.headwater(0, "explain", "till", "bob", "--json", "--", os.Args[0])
	contains(t, asJSON, `"changes":[{"state":"total","after":9}`, `"value_json":{"total":9}`, fmt.Sprintf(`"offset":%d`, 2))

	equal(t, "production's topics and groups", s.productions(), before)
	equal(t, "production's rows", rows(t, s.env["DATABASE_URL"], count), written)
}
