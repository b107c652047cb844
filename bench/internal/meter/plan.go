package meter

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/kelseyhightower/envconfig"
)

// Job is what a contender does with its records.
type Job string

// The jobs.
const (
	Orders       Job = "orders"
	Kongo        Job = "kongo"
	LeanKongo    Job = "lean-kongo"
	Stock        Job = "stock"
	Join         Job = "join"
	Risk         Job = "risk"
	OneGroup     Job = "one-group"
	GroupPerGood Job = "group-per-good"

	// These keep a number for each key.
	Values  Job = "values"
	Windows Job = "windows"
	Timers  Job = "timers"

	// These write to a database. Those that end in Once have Headwater's guarantee.
	InsertOnce          Job = "insert-once"
	InsertSharing       Job = "insert-sharing"
	InsertInTransaction Job = "insert-in-transaction"
	InsertAlone         Job = "insert-alone"
	InsertBatchOnce     Job = "insert-batch-once"
	InsertBatchAlone    Job = "insert-batch-alone"
)

// Format is that of the orders, and empty for JSON.
type Format string

// The binary formats.
const (
	Avro     Format = "Avro"
	Protobuf Format = "Protobuf"
)

// Plan is a contender's orders.
type Plan struct {
	Job                   Job
	Brokers, Topic, Group string
	// Marks are the counts at which to report, ascending. The last has the digest.
	Marks []int64
	// Threads is the peer's threads or Headwater's workers; 0 is Headwater's default.
	Threads int
	// Rehearsals is how often Kafka Streams first does the whole job, unmeasured,
	// under another group. Its compiler needs longer than one backlog lasts.
	Rehearsals int
	// WaitMillis is how long the handler of Orders waits.
	WaitMillis int
	// SameDecoder has a Go peer decode as Headwater does, not with encoding/json.
	SameDecoder bool
	// Format and Registry, which is a URL, are for Orders.
	Format   Format
	Registry string
	// OnDisk keeps state in Pebble or RocksDB.
	OnDisk bool
	// Listeners is how many keep numbers; 0 is one.
	Listeners int
	// Journal asks for a report of every record.
	Journal bool
	// Locations and Goods size OneGroup and GroupPerGood.
	Locations, Goods int
	// Profile is the file for a CPU profile between two marks, of which 0 is the start. Those of
	// contended locks, of blocking and of the heap go beside it.
	Profile                string
	ProfileFrom, ProfileTo int64
}

// Violations names the topic that Kongo writes to.
func (p Plan) Violations() string { return p.Group + "-violations" }

// Rehearsed names the topic for the violations of rehearsals.
func (p Plan) Rehearsed() string { return p.Violations() + "-rehearsed" }

// LocationTopic names a location's own topic in GroupPerGood.
func (p Plan) LocationTopic(location int) string { return p.Topic + "-" + strconv.Itoa(location) }

// Payments is the second topic of [Join].
func (p Plan) Payments() string { return p.Topic + "-payments" }

// RiskHistory is how far back the table of [Risk] can be read.
const RiskHistory = 30 * 24 * time.Hour

// Cards is the table's topic in [Risk].
func (p Plan) Cards() string { return p.Topic + "-cards" }

// Results names a topic that [Risk] writes to.
func (p Plan) Results(kind string) string { return p.Violations() + "-" + kind }

// Environ encodes the plan for a contender.
func (p Plan) Environ() []string {
	marks := make([]string, len(p.Marks))
	for i, mark := range p.Marks {
		marks[i] = strconv.FormatInt(mark, 10)
	}
	return []string{
		fmt.Sprint("BENCH_JOB=", p.Job),
		fmt.Sprint("BENCH_BROKERS=", p.Brokers),
		fmt.Sprint("BENCH_TOPIC=", p.Topic),
		fmt.Sprint("BENCH_GROUP=", p.Group),
		fmt.Sprint("BENCH_MARKS=", strings.Join(marks, ",")),
		fmt.Sprint("BENCH_THREADS=", p.Threads),
		fmt.Sprint("BENCH_REHEARSALS=", p.Rehearsals),
		fmt.Sprint("BENCH_WAITMILLIS=", p.WaitMillis),
		fmt.Sprint("BENCH_SAMEDECODER=", p.SameDecoder),
		fmt.Sprint("BENCH_FORMAT=", p.Format),
		fmt.Sprint("BENCH_REGISTRY=", p.Registry),
		fmt.Sprint("BENCH_ONDISK=", p.OnDisk),
		fmt.Sprint("BENCH_LISTENERS=", p.Listeners),
		fmt.Sprint("BENCH_JOURNAL=", p.Journal),
		fmt.Sprint("BENCH_LOCATIONS=", p.Locations),
		fmt.Sprint("BENCH_GOODS=", p.Goods),
		fmt.Sprint("BENCH_PROFILE=", p.Profile),
		fmt.Sprint("BENCH_PROFILEFROM=", p.ProfileFrom),
		fmt.Sprint("BENCH_PROFILETO=", p.ProfileTo),
	}
}

func readPlan() (Plan, error) {
	var p Plan
	err := envconfig.Process("BENCH", &p)
	return p, err
}
