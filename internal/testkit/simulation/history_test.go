//go:build synctests

package simulation

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/goccy/go-json"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/internal/devkit/broker"
	"github.com/headwater/headwater/internal/sqldb"
	"github.com/headwater/headwater/internal/testkit/deposed"
)

var (
	histories = flag.Int("histories", 50, "how many histories to play")
	only      = flag.String("feature", "", "play only the histories and pairs with the feature of this name")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history")
	verbose   = flag.Bool("logs", false, "add the replicas' debug logs to each history")
)

const (
	partitions         = 3
	sessionTimeout     = 3 * time.Second
	transactionTimeout = 2 * time.Second
)

func TestHistoriesKeepTheGuarantees(t *testing.T) {
	playAll(t, *histories, func(t *testing.T, n int) {
		h := newHistory(t, *firstSeed+uint64(n))
		for accepted := false; !accepted; accepted = h.accepted() {
			h.mode = slices.DeleteFunc(slices.Clone(features), func(f feature) bool {
				// Pebble's files take far longer than all the rest.
				return f.name != *only && h.random.IntN(map[bool]int{false: 4, true: 40}[f.name == "state on disk"]) > 0
			})
		}
		h.play(h.random.IntN)
	})
}

func TestEveryPairOfFeaturesKeepsTheGuaranteesThroughCrashes(t *testing.T) {
	var pairs []mode
	for i, a := range features {
		for _, b := range features[:i] {
			if *only == "" || slices.Contains(mode{a, b}.names(), *only) {
				pairs = append(pairs, mode{a, b})
			}
		}
	}
	var played atomic.Int64
	t.Cleanup(func() {
		if t.Logf("start-up accepts %d of %d pairs", played.Load(), len(pairs)); *only == "" && played.Load() < int64(len(pairs))*9/10 && !t.Failed() {
			t.Error("too few pairs were played")
		}
	})
	playAll(t, len(pairs), func(t *testing.T, n int) {
		h := newHistory(t, *firstSeed+uint64(n))
		if h.mode = pairs[n]; h.accepted() {
			played.Add(1)
			h.play(func(int) int { return crash })
		}
	})
}

// playAll gives each of n histories a bubble of its own.
func playAll(t *testing.T, n int, play func(t *testing.T, n int)) {
	// The heap is small and mostly garbage.
	debug.SetGCPercent(1000)
	var next atomic.Int64
	for range runtime.GOMAXPROCS(0) {
		t.Run("player", func(player *testing.T) {
			player.Parallel()
			for i := int(next.Add(1) - 1); i < n && !t.Failed(); i = int(next.Add(1) - 1) {
				synctest.Test(player, func(t *testing.T) { play(t, i) })
			}
		})
	}
}

// history is one run of a group through faults.
type history struct {
	t      *testing.T
	seed   uint64
	random *rand.Rand
	mode   mode
	// service, unless nil, takes the place of the one that has the mode's features.
	service func() (declared, error)
	began   time.Time
	network kfake.VirtualNetwork
	cluster *kfake.Cluster
	// former, unless nil, is the last leader that was replaced. deposed lasts while it answers.
	former  *deposed.Leader
	deposed sync.WaitGroup
	// replaced is when the former leader was.
	replaced time.Time
	// client reaches the broker past all faults.
	client *kgo.Client
	// database is nil unless the service has one.
	database *sqldb.DB
	// sent lists each key's commands.
	sent map[string][]command
	seq  int

	// replicas are those that are meant to run. running also has those that are stopping.
	replicas []*replica
	started  int
	running  sync.WaitGroup

	mu    sync.Mutex
	lines []string
	// written has when the broker acknowledged each key's records, but for the rejected ones, and those
	// since a leader was replaced. A replica that hears only the former one cannot know of them.
	elected bool
	written map[string][]time.Time
}

func newHistory(t *testing.T, seed uint64) *history {
	return &history{t: t, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), began: time.Now(), sent: map[string][]command{}, written: map[string][]time.Time{}}
}

// accepted reports whether a service with the history's features starts.
func (h *history) accepted() bool {
	_, err := h.declare()
	return err == nil
}

// play chooses each fault among so many kinds.
func (h *history) play(chooseFault func(kinds int) int) {
	h.onBroker(func() { h.playFeatures(chooseFault) })
}

func (h *history) onBroker(play func()) {
	defer func() {
		if h.t.Failed() {
			h.t.Logf("seed %d, with %q:\n%s", h.seed, h.mode.names(), strings.Join(h.lines, "\n"))
		}
	}()
	b, err := broker.Start(broker.Config{Listen: "127.0.0.1:9092", Network: &h.network, Options: []kfake.Opt{
		kfake.SeedTopics(partitions, "in", "in-dlt", "also", "also-dlt", "out", "echoes"),
	}})
	h.must(err)
	defer b.Close()
	h.cluster = b.Cluster()
	h.client, err = kgo.NewClient(h.clientOptions()...)
	h.must(err)
	defer h.client.Close()
	play()
}

func (h *history) playFeatures(chooseFault func(kinds int) int) {
	defer h.openDatabase()()
	defer h.stopAll()

	h.join()
	for range 3 + h.random.IntN(4) {
		h.send(h.random.IntN(12))
		time.Sleep(h.duration(time.Second))
		h.send(h.random.IntN(6))
		time.Sleep(h.duration(150 * time.Millisecond))
		h.fault(chooseFault(faultKinds))
		h.leaderFault()
	}
	h.deposed.Wait()
	h.send(5)
	h.note("the faults end")
	h.check()
}

func (h *history) clientOptions() []kgo.Opt {
	return []kgo.Opt{kgo.SeedBrokers("localhost:9092"), kgo.Dialer(h.network.DialContext), kgo.DisableClientMetrics(), kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.NoCompression())}
}

// duration is below most, and often far below.
func (h *history) duration(most time.Duration) time.Duration {
	return time.Duration(h.random.Int64N(int64(most >> (2 * h.random.IntN(3))))).Round(time.Millisecond)
}

func (h *history) send(n int) {
	var records []*kgo.Record
	odds := 30
	if h.mode.has(quick) {
		n, odds = 8*n, 200
	}
	for range n {
		h.seq++
		key, c := fmt.Sprint("key", h.random.IntN(8)), command{Seq: h.seq, Topic: h.mode.topics()[h.random.IntN(len(h.mode.topics()))], Work: h.duration(50 * time.Millisecond)}
		if h.mode.has(quick) {
			c.Work = 0
		}
		switch h.random.IntN(odds) {
		case 0, 1, 2:
			c.Failures = 1 + h.random.IntN(3)
		case 3:
			c.Rejected = true
		case 4:
			c.Work = h.duration(3 * sessionTimeout)
		case 5:
			c.Padding = map[bool]int{false: len(noise)}[h.mode.has(tight)]
		}
		if h.mode.has(tight) && h.seq%3 > 0 {
			if key = "hot"; h.random.IntN(8) == 0 {
				c.Until = time.Now().Add(time.Second + h.duration(2*sessionTimeout))
			}
		}
		value, _ := json.Marshal(c)
		h.sent[key], records = append(h.sent[key], c), append(records, &kgo.Record{Topic: c.Topic, Key: []byte(key), Value: value})
		h.note("send %s %s", key, value)
	}
	h.must(h.client.ProduceSync(h.t.Context(), records...).FirstErr())
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, r := range records {
		if !bytes.Contains(r.Value, []byte(`"Rejected":true`)) && !h.elected {
			h.written[string(r.Key)] = append(h.written[string(r.Key)], time.Now())
		}
	}
}

// acceptedBefore counts a key's records whose timestamps, which are in milliseconds, lie before t.
func (h *history) acceptedBefore(key string, t time.Time) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(h.written[key]), func(at time.Time) bool { return !at.Before(t) }))
}

const faultKinds, crash = 8, 3

func (h *history) fault(kind int) {
	i, d := h.random.IntN(len(h.replicas)), h.duration(3*sessionTimeout)
	r := h.replicas[i]
	impair := func(what string, until *time.Time) {
		fault := func() {
			h.note("%s has %s for %v", r.name, what, d)
			r.link.set(until, d)
		}
		// A random moment seldom hits the requests that matter most.
		requests := []kmsg.Key{kmsg.EndTxn, kmsg.EndTxn, kmsg.TxnOffsetCommit, kmsg.Produce, kmsg.OffsetCommit, kmsg.SyncGroup}
		if n := h.random.IntN(len(requests) + 3); n < len(requests) {
			h.note("%s awaits a fault at its next %s", r.name, requests[n].Name())
			r.link.trap(requests[n], fault)
		} else {
			fault()
		}
	}
	switch {
	case kind < 2 && len(h.replicas) < 3:
		h.join()
	case kind < 4:
		if h.note("%s %s", r.name, map[bool]string{true: "crashes", false: "leaves"}[kind == crash]); kind == crash {
			r.crash()
		}
		r.stop()
		if h.replicas = slices.Delete(h.replicas, i, i+1); len(h.replicas) == 0 {
			h.join()
		}
	case kind == 4:
		impair("no link", &r.link.frozen)
	case kind == 5:
		impair("late replies", &r.link.late)
	case kind == 6:
		impair("lost replies", &r.link.lossy)
	default:
		impair("a slow link", &r.link.slow)
	}
}

// leaderFault may replace the leader of all partitions, or have the former one answer for a while.
func (h *history) leaderFault() {
	if !h.mode.has(elections) || h.random.IntN(4) == 0 {
		return
	}
	if h.deposed.Wait(); h.former == nil {
		h.note("the leader is replaced")
		var err error
		h.elected, h.replaced = true, time.Now()
		h.former, err = deposed.Replace(h.t.Context(), h.cluster, h.client)
		h.must(err)
		return
	}
	former, d := h.former, h.duration(3*sessionTimeout)
	if h.mode.has(step) || slices.Contains(h.mode.names(), "time order") {
		// A leader that hides records for longer than their lateness of 2 s makes them late.
		if d = min(d, time.Until(h.replaced.Add(time.Second))); d <= 0 {
			h.former = nil
			return
		}
	}
	h.note("the former leader answers for %v", d)
	former.Answer(true)
	h.former = nil
	h.deposed.Go(func() {
		time.Sleep(d)
		former.Answer(false)
	})
}

func (h *history) note(format string, args ...any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lines = append(h.lines, fmt.Sprintf("%8.3f ", time.Since(h.began).Seconds())+fmt.Sprintf(format, args...))
}

// Write takes the replicas' logs.
func (h *history) Write(line []byte) (int, error) {
	h.note("    %s", bytes.TrimSpace(line))
	return len(line), nil
}

func (h *history) fail(format string, args ...any) {
	h.note("FAILED: "+format, args...)
	h.t.Errorf(format, args...)
}

func (h *history) must(err error) {
	if h.t.Helper(); err != nil {
		h.t.Fatal(err)
	}
}
