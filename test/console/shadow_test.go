package console_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"testing"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/codec/avro"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

type invoice struct {
	Tax   int    `json:"tax"`
	Build string `json:"build"`
}

// taxing has three planted differences as a shadow, and names its build in each invoice.
type taxing struct {
	shadow   app.Shadow
	invoices listener.Output[invoice]
	parcels  listener.Output[parcel]
}

func (x taxing) Placed(ctx context.Context, r listener.Record) error {
	key, bill, grams := string(r.Key), invoice{Tax: 570, Build: "<b>" + string(x.shadow)}, 100
	switch {
	case x.shadow == "":
	case key == "<i>rounded":
		bill.Tax, grams = 571, 101
	case key == "dropped":
		return x.parcels.Emit(ctx, key, parcel{key, grams})
	case key == "doubled":
		if err := x.invoices.Emit(ctx, key, bill); err != nil {
			return err
		}
	}
	return errors.Join(x.invoices.Emit(ctx, key, bill), x.parcels.Emit(ctx, key, parcel{key, grams}))
}

func taxes(group string) fx.Option {
	return listener.For(func(s app.Shadow, i listener.Output[invoice], p listener.Output[parcel]) taxing {
		return taxing{s, i, p}
	},
		listener.Group(group), listener.Topics("orders"), listener.ExactlyOnce(), listener.OnEvery(taxing.Placed),
		listener.Emits[invoice](group+".invoices"), listener.Emits[parcel](group+".parcels", listener.Format(avro.Format(parcelSchema))))
}

func asShadow(name string, env map[string]string) map[string]string {
	env = maps.Clone(env)
	env["HEADWATER_SHADOW"], env["HEADWATER_SHADOW_CALLS"] = name, "harmless"
	return env
}

func TestThePageShowsAShadowsDifferences(t *testing.T) {
	t.Parallel()
	b, k := openBrowser(t), harness.NewKafka(t)
	k.CreateTopic("orders", 2)
	production := start(t, k, "tax-0", linked, taxes("tax"))
	k.Produce("orders", harness.Record("before", ""))
	k.WaitCaughtUp("tax", "orders")
	start(t, k, "other-0", asShadow("foreign", linked), taxes("other"))
	shadow := start(t, k, "tax-v2", asShadow("v2", linked), taxes("tax"))

	b.open(production)
	b.waitFor(`Shadow v2.*The console token compares`)
	b.lacks(`Shadow foreign|Compare with production|page is the shadow's`)
	if status, _ := ask(t, "POST", production+"shadows/v2/compare", "", "{}"); status != http.StatusUnauthorized {
		t.Errorf("with no token, the status is %d", status)
	}
	if status, _ := ask(t, "POST", production+"shadows/foreign/compare", token, "{}"); status != http.StatusNotFound {
		t.Errorf("for another service's shadow, the status is %d", status)
	}
	b.unlock()
	b.click("#shadow-v2-compare")
	b.waitFor("Comparing…", "Neither side has written a record since the shadow began")

	for i := range 7 {
		k.Produce("orders", harness.Record(fmt.Sprint("o", i), ""))
	}
	k.WaitCaughtUp("tax", "orders")
	b.act("#shadow-v2-ignore", "value", object{"text": "build" + enter})
	b.waitFor(`Nothing was compared: "build" is not a path`)
	b.act("#shadow-v2-ignore", "clear", object{})
	b.click("#shadow-v2-compare")
	b.waitFor(`7 differences\.`, `The first 5 differences in \S*tax.invoices`, `\$\.build\s+"<b>"\s+"<b>v2"`)
	b.act("#shadow-v2-ignore", "value", object{"text": "$.build, $.nothing" + enter})
	b.waitFor(`No difference in 14 records\..*without \$\.build \$\.nothing`)

	k.Produce("orders", harness.Record("<i>rounded", ""), harness.Record("dropped", ""), harness.Record("doubled", ""))
	k.WaitCaughtUp("tax", "orders")
	b.open(shadow)
	b.waitFor(`, shadow v2`, `Shadow v2\s+this page is the shadow's`)
	b.unlock()
	b.act("#shadow-v2-ignore", "value", object{"text": "$.build" + enter})
	b.waitFor(`4 differences\.`, `tax.invoices\s+8\s+1\s+1\s+1\s`, `tax.parcels\s+9\s+1\s+0\s+0\s`,
		`different Key <i>rounded: production has it in partition \d at offset \d+, and the shadow has it in partition \d at offset \d+\.\s+Path\s+Production\s+Shadow\s+\$\.tax\s+570\s+571`,
		`missing Key dropped: production has it in partition \d at offset \d+\.[^$]+\$\.tax\s+570\s+absent`, `extra Key doubled: the shadow has it in partition \d at offset \d+\.[^$]+\$\.tax\s+absent\s+570`,
		`tax.parcels was read as this build's Go type`, `\$\.grams\s+100\s+101`)
	b.require("records stay text", `!document.querySelector(".difference :is(b, i)")`)
	b.inspect("shadow")
	b.inspectOnAPhone("shadow-phone")
}

func TestAReplicaComparesOneShadowAtATime(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t)
	k.CreateTopic("orders", 1)
	shadow := start(t, k, "tax-v2", asShadow("v2", linked), taxes("tax"))
	statuses := make([]int, 2)
	var asking sync.WaitGroup
	for i := range statuses {
		asking.Go(func() { statuses[i], _ = ask(t, "POST", shadow+"shadows/v2/compare", token, "{}") })
	}
	asking.Wait()
	if slices.Sort(statuses); !slices.Equal(statuses, []int{http.StatusOK, http.StatusConflict}) {
		t.Errorf("the statuses are %v", statuses)
	}
}
