package engine_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/devkit/inspect"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

var (
	faultCount = flag.Int("faults", 10, "how many faults the fault run injects")
	fullLoad   = flag.Bool("full-load", false, "gives the fault run over 500 records a second for each service, however far behind it is")
	everySetup = flag.Bool("every-setup", false, "has the fault run's services on both clients and both group protocols at once, or with -full-load one service on one protocol each; needs cgo")
	loadPace   = flag.Duration("pace", 200*time.Millisecond, "how often each service of the fault run gets ten records, without -full-load")
	faultSeed  = flag.Uint64("seed", 1, "the seed of the fault run")
)

const soakPartitions = 4

// soak is three services under load on three brokers: one with state in memory, one at
// least once, and one with windows and timers on disk. Each set-up has its own.
type soak struct {
	t        *testing.T
	rng      *rand.Rand
	kafka    *harness.Kafka
	proxies  []*harness.Proxy
	services []*service
}

// setup is a client and a group protocol.
type setup struct {
	franz    bool
	protocol string
}

// modes leaves out some, by turns, where the services would be too many for two cores.
func modes() []probe.Mode {
	if *everySetup && *fullLoad {
		return []probe.Mode{[]probe.Mode{probe.OnDisk, probe.Stateful, probe.AtLeastOnce}[*faultSeed%3]}
	} else if *everySetup {
		return []probe.Mode{[]probe.Mode{probe.OnDisk, probe.Stateful}[*faultSeed%2], probe.AtLeastOnce}
	}
	return []probe.Mode{probe.Stateful, probe.AtLeastOnce, probe.OnDisk}
}

func setups() []setup {
	protocols := []string{"consumer", "classic"}
	if *everySetup && *fullLoad {
		return []setup{{false, protocols[*faultSeed%2]}, {true, protocols[1-*faultSeed%2]}}
	} else if *everySetup {
		return []setup{{false, "classic"}, {false, "consumer"}, {true, "classic"}, {true, "consumer"}}
	}
	return []setup{{harness.Franz, protocols[*faultSeed%2]}}
}

type service struct {
	*scene
	name     string
	replicas []*harness.Replica
	// steady is nil without -full-load.
	steady *steadyLoad
}

// The seed fixes the faults, their targets and their lengths, but not what the
// processes happen to be doing at that moment.
func TestFaultRunLosesRepeatsAndReordersNothing(t *testing.T) {
	s := startSoak(t)
	faults := []struct {
		name   string
		inject func()
	}{
		{"SIGKILL", func() { s.replace(syscall.SIGKILL) }},
		{"SIGKILL of all", s.killAll},
		{"SIGTERM", func() { s.replace(syscall.SIGTERM) }},
		{"freeze", s.freeze},
		{"freeze", s.freeze},
		{"cut connections", s.cutRepeatedly},
		{"cut connections", s.cutRepeatedly},
		{"stalled connections", s.stall},
		{"leader restart", func() { s.restart(s.leader()) }},
		{"coordinator restart", func() { s.restart(s.coordinator()) }},
	}
	defer s.explainFailure()
	var stopLoad []func()
	began := time.Now()
	for _, svc := range s.services {
		stopLoad = append(stopLoad, svc.bearableLoad())
	}
	s.waitProgress()

	tally := map[string]int{}
	for i := range *faultCount {
		if i%len(faults) == 0 {
			s.rng.Shuffle(len(faults), func(a, b int) { faults[a], faults[b] = faults[b], faults[a] })
		}
		fault := faults[i%len(faults)]
		t.Logf("%s fault %d: %s", time.Now().Format(time.TimeOnly), i+1, fault.name)
		fault.inject()
		tally[fault.name]++
		// Otherwise the next fault meets the recovery from this one.
		if s.rng.IntN(2) == 0 {
			s.waitProgress()
		}
		if (i+1)%len(faults) == 0 {
			s.settle()
		}
	}

	took := time.Since(began)
	for _, stop := range stopLoad {
		stop()
	}
	for _, svc := range s.services {
		svc.waitCaughtUp()
		for _, r := range svc.replicas {
			r.WaitReady().Stop()
		}
		svc.wantGuarantee()
		t.Logf("%s: %d records at %.0f a second, %d results, %d handler calls", svc.name, svc.total(), float64(svc.total())/took.Seconds(), len(svc.Read(probe.Out)), len(svc.journal(probe.Ended)))
	}
	t.Logf("seed %d: %v", *faultSeed, tally)
}

func startSoak(t *testing.T) *soak {
	k, proxies, brokers := harness.NewProxiedKafka(t, 3)
	s := &soak{t: t, rng: rand.New(rand.NewPCG(*faultSeed, 0)), kafka: k, proxies: proxies}
	for _, setup := range setups() {
		for _, mode := range modes() {
			name := fmt.Sprint(map[bool]string{false: "confluent", true: "franz"}[setup.franz], "-", setup.protocol, "-", mode)
			view := *s.kafka
			view.Prefix += name + "."
			svc := &service{scene: sceneOn(t, &view, mode, soakPartitions), name: name}
			svc.franz, svc.env["KAFKA_BROKERS"], svc.env["KAFKA_GROUP_PROTOCOL"] = setup.franz, brokers, setup.protocol
			svc.replicas = []*harness.Replica{svc.launch(), svc.launch()}
			s.services = append(s.services, svc)
		}
	}
	return s
}

// bearableLoad yields to a backlog, which on a busy machine or under the race detector would
// look like a stall.
func (s *service) bearableLoad() (stop func()) {
	if *fullLoad {
		return s.steadyLoad()
	}
	const maxBacklog = 1000
	committed := 0
	return s.loadWhen(*loadPace, func(ctx context.Context) bool {
		if s.total()-committed < maxBacklog {
			return true
		}
		// A fault may hide the commits; the next interval asks again.
		if commits, err := inspect.Commits(ctx, s.Admin, s.Name(probe.Group), s.Name(probe.In)); err == nil {
			committed = 0
			for _, commit := range commits {
				committed += int(commit.At)
			}
		}
		return false
	})
}

// explainFailure shows what the replicas were at, which a stall leaves no log of.
func (s *soak) explainFailure() {
	for _, svc := range s.services {
		for _, r := range svc.replicas {
			if s.t.Failed() {
				_, status := r.Get("/console/status")
				s.t.Logf("replica %d of %s: %s", r.Pid(), svc.name, status)
			}
		}
	}
}

// waitProgress waits until every partition has committed what is in it now.
func (s *soak) waitProgress() {
	ends := map[*service]map[int32]inspect.Span{}
	for _, svc := range s.services {
		ends[svc] = svc.Spans(probe.In)
	}
	for svc, spans := range ends {
		harness.Eventually(s.t, fmt.Sprint("the ", svc.name, " service to recover"), func() bool {
			for _, r := range svc.replicas {
				if r.Exited() {
					s.t.Fatalf("replica %d has exited by itself", r.Pid())
				}
			}
			commits := svc.Commits(probe.Group, probe.In)
			for partition, span := range spans {
				if commit, ok := commits[partition]; !ok || commit.At < span.End {
					return false
				}
			}
			return true
		})
	}
}

// span is how long a fault lasts: sometimes past the 6 s of a session or a
// transaction, and sometimes not.
func (s *soak) span() time.Duration { return time.Duration(s.rng.Int64N(int64(9 * time.Second))) }

// Faults of replicas strike all services.
func (s *soak) replace(signal syscall.Signal) {
	i := s.rng.IntN(2)
	for _, svc := range s.services {
		svc.replicas[i].Signal(signal)
	}
	for _, svc := range s.services {
		svc.replicas[i].Wait()
		svc.replicas[i] = svc.launch()
	}
}

func (s *soak) killAll() {
	for _, svc := range s.services {
		for i, r := range svc.replicas {
			r.Kill()
			svc.replicas[i] = svc.launch()
		}
	}
}

func (s *soak) freeze() {
	for _, svc := range s.services {
		r := svc.replicas[s.rng.IntN(len(svc.replicas))]
		r.Freeze()
		defer r.Thaw()
	}
	time.Sleep(s.span())
}

// One cut rarely falls between a request and its answer, so there are several.
func (s *soak) cutRepeatedly() {
	for range 10 {
		s.proxies[s.rng.IntN(len(s.proxies))].Cut()
		time.Sleep(s.span() / 30)
	}
}

func (s *soak) stall() {
	defer s.proxies[s.rng.IntN(len(s.proxies))].Stall()()
	time.Sleep(s.span())
}

func (s *soak) leader() (node int32) {
	topic, partition := s.services[0].Name(probe.In), s.rng.Int32N(soakPartitions)
	harness.Eventually(s.t, "a leader", func() bool {
		topics, err := s.kafka.Admin.ListTopics(s.t.Context(), topic)
		node = topics[topic].Partitions[partition].Leader
		return err == nil && node > 0
	})
	return node
}

func (s *soak) coordinator() int32 {
	return s.services[s.rng.IntN(len(s.services))].Coordinator(probe.Group)
}

func (s *soak) restart(node int32) { s.kafka.RestartNode(node, s.rng.IntN(2) == 0) }
