package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
)

func TestRouteForAStuckRecordNamesTheMistake(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t)
	k.CreateTopic("orders", 1)
	base := start(t, k, "billing-0", linked, module) + "listeners/"
	for path, mistake := range map[string]string{
		"billing/stuck/orders/0":                   "needs its prefix here: " + k.Name("orders"),
		"billing/stuck/invoices/0":                 `reads no topic "invoices"`,
		"billing/stuck/" + k.Name("orders") + "/9": "has no partition 9",
		"biling/stuck/orders/0":                    `its groups are ["billing"]`,
	} {
		if status, body := ask(t, "POST", base+path+"/0/dead-letter", token); status != http.StatusNotFound || !strings.Contains(body, mistake) {
			t.Errorf("%s: %d %s", path, status, body)
		}
	}
}
