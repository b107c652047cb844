package database_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/handlers/orders"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/internal/testkit/pgserver"
)

var (
	faultCount   = flag.Int("faults", 0, "how many faults the fault run injects; 0 is one of each kind, and short")
	faultSeed    = flag.Uint64("seed", 1, "the seed of the fault run; an even one uses KIP-848 on Apache Kafka")
	brokerCount  = flag.Int("brokers", 3, "the fault run's nodes of Apache Kafka; with fewer than 3, none is restarted")
	withoutInbox = flag.Bool("without-inbox", false, "makes the database discard the inbox's rows, so that the fault run must fail")
)

// faultRun is two replicas of `orders book` and two of the shop, under load. The shop also tallies the payments.
type faultRun struct {
	*store
	rng     *rand.Rand
	k       *harness.Kafka
	server  *pgserver.Server
	program string
	env     map[string]string
	// toKafka is empty on the embedded broker.
	toKafka    []*harness.Proxy
	toDatabase *harness.Proxy
	// replicas are the bookkeepers, and then the shops.
	replicas [4]*harness.Replica
	// longest is the most that a fault lasts.
	longest time.Duration
	// sent counts the payments, whose amounts go up from 1.
	sent atomic.Int64
}

type fault struct {
	name   string
	inject func()
}

func TestFaultRunLeavesOneRowAndOneEmitForEachPayment(t *testing.T) {
	t.Parallel()
	r := startFaultRun(t)
	faults := r.faults()
	if *faultCount == 0 {
		*faultCount = len(faults)
	}
	stopLoad := r.load()
	r.waitProgress()
	tally := map[string]int{}
	for i := range *faultCount {
		if i%len(faults) == 0 {
			r.rng.Shuffle(len(faults), func(a, b int) { faults[a], faults[b] = faults[b], faults[a] })
		}
		f := faults[i%len(faults)]
		t.Logf("%s fault %d: %s", time.Now().Format(time.TimeOnly), i+1, f.name)
		f.inject()
		// Otherwise the next fault meets the recovery from this one.
		if tally[f.name]++; r.rng.IntN(2) == 0 {
			r.waitProgress()
		}
	}
	stopLoad()
	r.exec(`UPDATE counters SET open = false`)
	r.waitProgress()
	r.await(`SELECT count(*) FROM headwater_outbox`, "0")
	r.k.WaitCaughtUp("shop-outbox", "shop-outbox")
	r.checkPayments()
	r.checkCounts()
	r.checkTallies()
	for _, replica := range r.replicas {
		replica.WaitReady().Stop()
	}
	t.Logf("seed %d: %v", *faultSeed, tally)
}

func startFaultRun(t *testing.T) *faultRun {
	r := &faultRun{rng: rand.New(rand.NewPCG(*faultSeed, 0)), longest: 9 * time.Second}
	r.store, r.server = newPrivateStore(t)
	r.program = harness.Build(t, "./cmd/orders")
	front := harness.FreeAddr(t)
	r.toDatabase = harness.StartProxy(t, front, r.server.Addr)
	r.env = map[string]string{"DATABASE_URL": strings.Replace(r.url, r.server.Addr, front, 1), "KAFKA_PARTITIONS": "6"}
	if harness.Apache() {
		r.k, r.toKafka, r.env["KAFKA_BROKERS"] = harness.NewProxiedKafka(t, *brokerCount)
		if *faultSeed%2 == 0 {
			r.env["KAFKA_GROUP_PROTOCOL"] = "consumer"
		}
	} else {
		r.k, r.longest = harness.NewKafka(t), time.Second
		r.env["KAFKA_SESSION_TIMEOUT"], r.env["KAFKA_TRANSACTION_TIMEOUT"] = "2s", "2s"
		// The embedded broker waits this long, and not for a session, for a member that dies while it joins.
		r.env["KAFKA_PROPERTY_MAX_POLL_INTERVAL_MS"] = "5000"
	}
	r.k.CreateTopic(orders.PaymentsTopic, 6)
	r.exec(`CREATE TABLE counters (id int PRIMARY KEY, n int DEFAULT 0, open bool DEFAULT true)`)
	r.exec(`INSERT INTO counters (id) SELECT generate_series(0, $1 - 1)`, shopCounters)
	r.exec(`CREATE TABLE tallies (order_id text, n int, amount bigint, cause text)`)
	// They start together, and race to create the tables.
	for i := range r.replicas {
		r.launch(i)
	}
	for _, replica := range r.replicas {
		replica.WaitReady()
	}
	if *withoutInbox {
		r.exec(`CREATE RULE discard AS ON INSERT TO headwater_inbox DO INSTEAD NOTHING`)
	}
	return r
}

func (r *faultRun) launch(i int) {
	if i < 2 {
		r.replicas[i] = r.k.StartReplica(r.program, r.env, "book")
		return
	}
	r.env[roleVariable] = []string{"alone", "sharing"}[i-2]
	r.replicas[i] = r.k.StartReplica(os.Args[0], r.env)
}

func (r *faultRun) faults() []fault {
	faults := []fault{
		{"SIGKILL", func() { r.replace(r.pair(), (*harness.Process).Kill) }},
		{"SIGKILL of all", func() { r.replace([]int{0, 1, 2, 3}, (*harness.Process).Kill) }},
		{"SIGTERM", func() { r.replace(r.pair(), func(p *harness.Process) { p.Terminate() }) }},
		{"freeze", r.freeze},
		{"database crash", func() { r.restartDatabase(true) }},
		{"database restart", func() { r.restartDatabase(false) }},
		{"database connections cut", func() { r.cut(r.toDatabase) }},
		{"database connections stalled", func() { r.stall(r.toDatabase) }},
	}
	if !harness.Apache() {
		return faults
	}
	// A kill or a cut is the likeliest to fall between two commits, so those come twice.
	faults = append(faults, faults[0], faults[6],
		fault{"Kafka connections cut", func() { r.cut(r.toKafka...) }},
		fault{"Kafka connections stalled", func() { r.stall(r.toKafka[r.rng.IntN(*brokerCount)]) }},
	)
	if *brokerCount < 3 {
		// A lone node that restarts can leave a transaction open for good.
		return faults
	}
	return append(faults, fault{"broker restart", func() { r.k.RestartNode(1+r.rng.Int32N(3), r.rng.IntN(2) == 0) }})
}

// pair picks a bookkeeper and a shop.
func (r *faultRun) pair() []int { return []int{r.rng.IntN(2), 2 + r.rng.IntN(2)} }

// span is how long a fault lasts. On Apache Kafka that is sometimes past the 6 s of a session.
func (r *faultRun) span() time.Duration { return time.Duration(r.rng.Int64N(int64(r.longest))) }

func (r *faultRun) replace(which []int, end func(*harness.Process)) {
	for _, i := range which {
		end(r.replicas[i].Process)
		r.launch(i)
	}
}

func (r *faultRun) freeze() {
	for _, i := range r.pair() {
		r.replicas[i].Freeze()
		defer r.replicas[i].Thaw()
	}
	time.Sleep(r.longest/3 + r.span())
}

func (r *faultRun) restartDatabase(crash bool) {
	must(r.t, r.server.Stop(r.t.Context(), crash))
	time.Sleep(r.span() / 4)
	must(r.t, r.server.Start(r.t.Context()))
}

// One cut rarely falls between a commit and its answer, so there are several.
func (r *faultRun) cut(proxies ...*harness.Proxy) {
	for range 10 {
		proxies[r.rng.IntN(len(proxies))].Cut()
		time.Sleep(r.span() / 30)
	}
}

func (r *faultRun) stall(p *harness.Proxy) {
	defer p.Stall()()
	time.Sleep(r.span())
}

func orderOf(amount int64) string { return fmt.Sprint("o-", amount%97) }

// load sends up to 200 payments a second.
func (r *faultRun) load() (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	client := r.k.NewClient(kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)), kgo.UnknownTopicRetries(-1))
	var sending sync.WaitGroup
	sending.Go(func() {
		for tick := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-tick {
			records := make([]*kgo.Record, 10)
			for i := range records {
				amount := r.sent.Add(1)
				records[i] = harness.Record(orderOf(amount), fmt.Sprintf(`{"order":%q,"amount":%d}`, orderOf(amount), amount), "event-type", orders.PaymentReceived)
				records[i].Topic = r.k.Name(orders.PaymentsTopic)
			}
			if err := client.ProduceSync(r.t.Context(), records...).FirstErr(); err != nil && ctx.Err() == nil {
				r.t.Errorf("sending payments: %v", err)
			}
		}
	})
	stop = func() {
		cancel()
		sending.Wait()
	}
	r.t.Cleanup(stop)
	return stop
}

// waitProgress waits until every partition has committed what is in it now.
func (r *faultRun) waitProgress() {
	spans := r.k.Spans(orders.PaymentsTopic)
	harness.Eventually(r.t, "the bookkeepers to recover", func() bool {
		for _, replica := range r.replicas {
			if replica.Exited() {
				r.t.Fatalf("replica %d has exited by itself", replica.Pid())
			}
		}
		commits := r.k.Commits(orders.BookGroup, orders.PaymentsTopic)
		for partition, span := range spans {
			if commit, ok := commits[partition]; !ok || commit.At < span.End {
				return false
			}
		}
		return true
	})
}

func (r *faultRun) checkPayments() {
	sent := r.sent.Load()
	want(r.t, "rows, and different payments among them",
		r.text(`SELECT count(*) || ' ' || count(DISTINCT amount) FILTER (WHERE order_id = 'o-' || amount % 97) FROM payments`), fmt.Sprint(sent, sent))
	emits, last := r.k.Read(orders.BookedTopic), map[string]int64{}
	for _, emit := range emits {
		var p orders.Payment
		must(r.t, json.Unmarshal(emit.Value, &p))
		if p.Amount <= last[p.Order] || p.Amount > sent || p.Order != orderOf(p.Amount) || string(emit.Key) != p.Order || harness.Header(emit, "event-type") != orders.PaymentBooked {
			r.t.Fatalf("%s is wrong or out of order after amount %d", emit.Value, last[p.Order])
		}
		last[p.Order] = p.Amount
	}
	want(r.t, "emits", int64(len(emits)), sent)
	want(r.t, "dead letters", len(r.k.Read(orders.PaymentsTopic+"-dlt")), 0)
	r.t.Logf("%d payments, %s rows, %d emits", sent, r.text(`SELECT count(*) FROM payments`), len(emits))
}

func (r *faultRun) checkCounts() {
	records, last := r.k.Read("counts"), make([]int, shopCounters)
	for _, record := range records {
		counter, err := strconv.Atoi(string(record.Key))
		must(r.t, err)
		if last[counter]++; string(record.Value) != strconv.Itoa(last[counter]) {
			r.t.Fatalf("record %d of counter %d is %s", last[counter], counter, record.Value)
		}
	}
	want(r.t, "the counts in Kafka", fmt.Sprint(last), "["+r.text(`SELECT n FROM counters ORDER BY id`)+"]")
	want(r.t, "the shop has sent records", len(records) > 0, true)
	r.t.Logf("%d records through the outbox", len(records))
}
