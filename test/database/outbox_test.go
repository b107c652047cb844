package database_test

import (
	"database/sql"
	"errors"
	"strings"
	"testing"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/database"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

// shop is an app with an outbox to the topic out.
type shop struct {
	*scene
	pool   *sql.DB
	outbox database.Outbox[string]
}

func (s *shop) module(more ...database.Sent) fx.Option {
	return fx.Options(fx.Populate(&s.pool, &s.outbox),
		database.Relay("relay", append([]database.Sent{database.Sends[string]("out", listener.Type("noted"))}, more...)...))
}

// begin sends the notes under one key, in a transaction that it leaves open.
func (s *shop) begin(notes ...string) *sql.Tx {
	s.t.Helper()
	tx, err := s.pool.BeginTx(s.t.Context(), nil)
	must(s.t, err)
	for _, note := range notes {
		must(s.t, s.outbox.In(tx).Send(s.t.Context(), "key", note))
	}
	return tx
}

func (s *shop) wantSent(notes string) {
	s.t.Helper()
	s.await(`SELECT count(*) FROM headwater_outbox`, "0")
	s.k.WaitCaughtUp("relay", "relay")
	want(s.t, "sent", strings.Join(s.values("out"), " "), notes)
}

func TestOutboxSendsWhatIsCommittedOnceAndInOrder(t *testing.T) {
	s, notes := &shop{scene: newScene(t)}, numbered(1200)
	s.start(new(shop).module())
	s.start(s.module())
	must(t, s.begin("never").Rollback())
	must(t, s.begin(notes...).Commit())
	s.wantSent(strings.Join(notes, " "))
	first := s.k.Read("out")[0]
	want(t, "key and type", string(first.Key)+" "+harness.Header(first, "event-type"), "key noted")
}

func TestOutboxFollowsTheCommitsAndSkipsNoneThatIsLate(t *testing.T) {
	needPostgres(t)
	s := &shop{scene: newScene(t)}
	var control *app.Control
	s.start(s.module(), fx.Populate(&control))
	slow := s.begin("slow")
	must(t, s.begin("quick").Commit())
	s.wantSent("quick")
	must(t, slow.Commit())
	s.wantSent("quick slow")

	// The relay now finds both at once.
	must(t, control.Pause("relay"))
	second := s.begin("c", "d")
	must(t, errors.Join(s.begin("a", "b").Commit(), second.Commit(), control.Resume("relay")))
	s.wantSent("quick slow a b c d")
}

func TestOutboxSurvivesACrashBetweenItsTwoCommits(t *testing.T) {
	s := &shop{scene: newScene(t)}
	s.withoutCommits(fx.Options(s.module(), fx.Invoke(func(life fx.Lifecycle) {
		life.Append(fx.StartHook(func() error { return s.begin("a", "b").Commit() }))
	})), `SELECT count(*) FROM headwater_outbox`, "0")
	want(t, "sent before the crash", len(s.values("out")), 0)
	s.start(s.module())
	must(t, s.begin("c").Commit())
	s.wantSent("a b c")
}

func TestOutboxTakesRecordsWhileKafkaIsDown(t *testing.T) {
	s := &shop{scene: newScene(t)}
	s.k = harness.NewKafka(t, harness.Private())
	s.env["KAFKA_BROKERS"], s.env["KAFKA_PREFIX"] = s.k.Brokers, s.k.Prefix
	s.k.StopBroker()
	s.start(s.module())
	must(t, s.begin("a").Commit())
	s.k.StartBroker()
	s.wantSent("a")
}

func TestOutboxRefusesARecordThatCouldNeverBeSent(t *testing.T) {
	s := &shop{scene: newScene(t)}
	s.start(s.module(), listener.AlsoProduces[string]("other"))
	tx := s.begin("a")
	for cause, err := range map[string]error{
		"too large":                    s.outbox.In(tx).Send(t.Context(), "key", strings.Repeat("x", 2<<20)),
		"does not declare topic other": s.outbox.In(tx).To("other").Send(t.Context(), "key", "x"),
		"needs a transaction":          s.outbox.In(nil).Send(t.Context(), "key", "x"),
	} {
		if !errors.Is(err, listener.ErrBadRecord) || !strings.Contains(err.Error(), cause) {
			t.Errorf("want a bad record and %q, got %v", cause, err)
		}
	}
	must(t, tx.Commit())
	s.wantSent("a")
}

func TestOutboxHoldsARecordForATopicThatOnlyAnotherReleaseKnows(t *testing.T) {
	s := &shop{scene: newScene(t)}
	var control *app.Control
	newer := s.module(database.Sends[string]("new"))
	stop := s.start(newer, fx.Populate(&control))
	must(t, control.Pause("relay"))
	tx := s.begin("a")
	must(t, errors.Join(s.outbox.In(tx).To("new").Send(t.Context(), "key", "b"), s.outbox.In(tx).Send(t.Context(), "key", "c"), tx.Commit(), stop()))

	stop = s.start(s.module())
	s.awaitMetric("handler_errors_total", "", positive)
	s.awaitMetric("database_outbox_delay_seconds", "", positive)
	must(t, stop())
	want(t, "sent by the older release", sorted(s.values("out")), "a")

	s.start(newer)
	s.wantSent("a c")
	want(t, "sent to the new topic", sorted(s.values("new")), "b")
}
