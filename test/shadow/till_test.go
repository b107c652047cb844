package shadow_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/codec/avro"
	"github.com/headwater/headwater/database"
	"github.com/headwater/headwater/database/sqlite"
	"github.com/headwater/headwater/internal/format/registry/registrytest"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

type receipt struct {
	Total int    `avro:"total"`
	By    string `avro:"by"`
}

// till has all that a service can write with: state, timers, a table, an outbox, a schema and a retry topic.
type till struct{ has tillParts }

type tillParts struct {
	fx.In

	Shadow   app.Shadow
	Total    state.Value[int]
	Thanks   state.Timers[int]
	Receipts listener.Output[receipt]
	Notes    listener.Output[string]
	Outbox   database.Outbox[int]
}

func (t *till) paid(ctx context.Context, amount int) error {
	if amount < 0 {
		return errors.New("a payment is not negative")
	} else if amount == 0 {
		return state.Erase(ctx)
	}
	total, _ := t.has.Total.Get(ctx)
	_, err := database.Tx(ctx).ExecContext(ctx, `INSERT INTO payments VALUES ($1, $2)`, amount, string(t.has.Shadow))
	return errors.Join(err, t.has.Total.Set(ctx, total+amount), t.has.Receipts.Emit(ctx, "k", receipt{total + amount, "v2"}),
		t.has.Outbox.In(database.Tx(ctx)).Send(ctx, "k", amount), t.has.Thanks.Set(ctx, "thanks", listener.Now(ctx).Add(time.Hour), amount))
}

func tillWith(fields string) fx.Option {
	return fx.Options(database.Module(sqlite.Driver), database.Tables(`CREATE TABLE IF NOT EXISTS payments (amount int, shadow text)`),
		database.Relay("till-outbox", database.Sends[int]("amounts")),
		listener.For(func(p tillParts) *till { return &till{p} }, listener.Group("till"), listener.Topics("payments"), database.Transactional(),
			state.Keep[int]("total"), state.KeepTimers[int]("thanks", state.WallClock), listener.Emits[string]("notes"),
			listener.Emits[receipt]("receipts", listener.Format(avro.Registered(`{"type":"record","name":"Receipt","fields":[`+fields+`]}`))),
			listener.Retry(listener.Backoff{Attempts: 2, First: time.Millisecond}), listener.OnEvery((*till).paid),
			state.OnTimer(func(t *till, ctx context.Context, timer state.Timer[int]) error {
				return t.has.Notes.Emit(ctx, timer.Key, fmt.Sprint("thanks for ", timer.Value))
			})))
}

func init() {
	builds["till"] = tillWith(`{"name":"total","type":"int"}`)
	builds["changed till"] = tillWith(`{"name":"total","type":"int"},{"name":"by","type":"string","default":""}`)
}

func rows(t *testing.T, url, query string) (text string) {
	t.Helper()
	db, err := sql.Open("sqlite", strings.TrimPrefix(url, "sqlite:")+"?_pragma=busy_timeout(30000)")
	must(t, err)
	defer func() { _ = db.Close() }()
	must(t, db.QueryRowContext(t.Context(), query).Scan(&text))
	return text
}

func (s *scene) withTill() (registry *registrytest.Server, own env) {
	registry, dir := registrytest.Start(s.t), s.t.TempDir()
	s.env["SCHEMA_REGISTRY_URL"], s.env["DATABASE_URL"] = registry.URL, "sqlite:"+filepath.Join(dir, "production.db")
	s.CreateTopic("payments", 2)
	return registry, env{"HEADWATER_SHADOW_DATABASE_URL": "sqlite:" + filepath.Join(dir, "shadow.db")}
}

func TestShadowHasItsOwnDatabaseOutboxAndSchemas(t *testing.T) {
	s := newScene(t)
	registry, own := s.withTill()
	contains(t, s.refusal("till", env{"HEADWATER_SHADOW": "V 2"}), "HEADWATER_SHADOW: want up to 40", "HEADWATER_SHADOW_CALLS: the handlers will run on real records")
	contains(t, s.refusal("till", as("v2")), "HEADWATER_SHADOW_DATABASE_URL: required")
	alias := strings.Replace(s.env["DATABASE_URL"], "/production.db", "/./production.db", 1)
	contains(t, s.refusal("till", as("v2"), env{"HEADWATER_SHADOW_DATABASE_URL": alias}), "the same database as DATABASE_URL")

	production := s.start("till")
	s.Produce("payments", harness.Record("ada", "1"), harness.Record("ada", "2"))
	s.ReadAtLeast("amounts", 2)
	s.WaitCaughtUp("till", "payments")
	shadow := s.start("changed till", as("v2"), own).WaitReady()
	s.Produce("payments", harness.Record("ada", "4"), harness.Record("ada", "-1"))
	s.ReadAtLeast("__shadow.v2.amounts", 1)
	s.ReadAtLeast("amounts", 3)
	s.ReadAtLeast("payments-dlt", 1)
	shown, _ := s.headwater(3, "shadow", "compare", "v2", "--settle", "1s")
	contains(t, shown, "amounts 1 0 0 0 notes 0 0 0 0 payments-dlt 1 0 0 0 receipts 0 1 0 0", `$.by: absent -> "v2"`)
	equal(t, "paths that differ", strings.Count(shown, " -> "), 1)
	s.compare(0, "v2", "--ignore", "$.by")

	const payments = `SELECT group_concat(amount || shadow, ' ') FROM payments`
	equal(t, "production's rows", rows(t, s.env["DATABASE_URL"], payments), "1 2 4")
	equal(t, "the shadow's rows", rows(t, own["HEADWATER_SHADOW_DATABASE_URL"], payments), "4v2")
	subjects := func() string {
		var names []string
		for _, schema := range slices.SortedFunc(slices.Values(registry.Schemas()), func(a, b sr.SubjectSchema) int { return a.ID - b.ID }) {
			names = append(names, schema.Subject)
		}
		return strings.Join(names, " ")
	}
	equal(t, "subjects", subjects(), s.Name("receipts-value")+" __shadow.v2."+s.Name("receipts-value"))
	shadow.Stop()
	s.headwater(0, "shadow", "remove", "v2", "--yes")
	equal(t, "subjects after the removal", subjects(), s.Name("receipts-value"))
	production.Stop()
}
