package franz

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/testkit/bubble"
)

// cluster is two fake brokers on a network in memory. Topic a has one partition, led by broker 0.
type cluster struct {
	*kfake.Cluster
	t      *testing.T
	client Client
	config kafka.Config

	// down makes the network refuse connections.
	down  atomic.Bool
	mu    sync.Mutex
	conns []net.Conn
}

var a0 = record.TopicPartition{Topic: "a"}

// inBubble runs the test in fake time, and fails it if a goroutine is left over.
func inBubble(t *testing.T, test func(*cluster), options ...kfake.Opt) {
	bubble.Test(t, func(t *testing.T) {
		var network kfake.VirtualNetwork
		fake, err := kfake.NewCluster(append(options, kfake.Ports(9092, 9093), kfake.ListenFn(network.Listen), kfake.SeedTopics(1, "a"))...)
		check(t, err)
		t.Cleanup(fake.Close)
		check(t, fake.MoveTopicPartition("a", 0, 0))
		c := &cluster{Cluster: fake, t: t, config: kafka.Config{Brokers: fake.ListenAddrs(), Properties: map[string]string{}, Log: zap.NewNop()}}
		c.client.Dial = func(ctx context.Context, kind, addr string) (net.Conn, error) {
			if c.down.Load() {
				return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
			}
			conn, err := network.DialContext(ctx, kind, addr)
			if err == nil {
				c.mu.Lock()
				defer c.mu.Unlock()
				c.conns = append(c.conns, conn)
			}
			return conn, err
		}
		test(c)
	})
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (c *cluster) outage(d time.Duration) {
	c.down.Store(true)
	c.mu.Lock()
	for _, conn := range c.conns {
		_ = conn.Close()
	}
	c.mu.Unlock()
	time.Sleep(d)
	c.down.Store(false)
}

func (c *cluster) producer() (send func(values ...string) error, p kafka.Producer) {
	topic := &record.Topic{Name: "a"}
	topic.Learn(record.Facts{Partitions: 1, MaxBytes: 1 << 20})
	p, err := c.client.NewProducer(c.config, kafka.ProducerOptions{Timeout: time.Minute})
	check(c.t, err)
	c.t.Cleanup(p.Close)
	return func(values ...string) error {
		var outs []*record.Out
		for _, value := range values {
			outs = append(outs, &record.Out{Topic: topic, Value: []byte(value)})
		}
		return p.Send(c.t.Context(), outs)
	}, p
}

func (c *cluster) produce(values ...string) {
	send, _ := c.producer()
	check(c.t, send(values...))
}

func (c *cluster) reader() kafka.Reader {
	r, err := c.client.NewReader(c.config, "g", "a")
	check(c.t, err)
	c.t.Cleanup(func() { check(c.t, r.Close()) })
	r.Start(a0, 0)
	return r
}

// expect requires the next records, each as OFFSET:VALUE.
func (c *cluster) expect(r kafka.Reader, want ...string) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), 10*time.Second)
	defer cancel()
	var got []string
	for len(got) < len(want) && ctx.Err() == nil {
		batches, err := r.Poll(ctx, len(want)-len(got))
		check(c.t, err)
		for _, b := range batches {
			for _, rec := range b.Records {
				got = append(got, fmt.Sprintf("%d:%s", rec.Offset, rec.Value))
			}
		}
	}
	if !slices.Equal(got, want) {
		c.t.Fatalf("read %v, want %v", got, want)
	}
}

// answerFetch answers the fetches for which edit, given an empty answer, returns true.
func (c *cluster) answerFetch(edit func(*kmsg.FetchRequest, *kmsg.FetchResponseTopicPartition) bool) {
	c.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.KeepControl()
		answer := kmsg.NewFetchResponseTopicPartition()
		handled := edit(request.(*kmsg.FetchRequest), &answer)
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{Topic: "a", Partitions: []kmsg.FetchResponseTopicPartition{answer}}}
		return response, nil, handled
	})
}

func TestAReaderFollowsItsLeaderAndOutlastsAnOutage(t *testing.T) {
	inBubble(t, func(c *cluster) {
		c.produce("x")
		r := c.reader()
		c.expect(r, "0:x")
		check(c.t, c.MoveTopicPartition("a", 0, 1))
		c.produce("y")
		c.expect(r, "1:y")
		c.outage(5 * time.Minute)
		c.produce("z")
		c.expect(r, "2:z")
	})
}

func TestAReaderDropsTheAnswerToAFetchFromBeforeItsStart(t *testing.T) {
	inBubble(t, func(c *cluster) {
		send, _ := c.producer()
		check(c.t, send("x"))
		r := c.reader()
		c.expect(r, "0:x")
		// The next fetch is now waiting at offset 1.
		synctest.Wait()
		r.Start(a0, 0)
		check(c.t, send("y"))
		c.expect(r, "0:x", "1:y")
	})
}

func TestAReaderGoesBackToWhereANewLeadersLogDiverges(t *testing.T) {
	inBubble(t, func(c *cluster) {
		c.produce("x", "y", "z")
		r := c.reader()
		c.expect(r, "0:x", "1:y", "2:z")
		var told atomic.Bool
		c.ControlKey(kmsg.OffsetForLeaderEpoch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			told.Store(true)
			response := request.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
			response.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{{Topic: "a", Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{EndOffset: 1}}}}
			return response, nil, true
		})
		time.Sleep(time.Second)
		if told.Load() {
			c.t.Fatal("the reader named an epoch to the leader that it had read it from")
		}
		check(c.t, c.MoveTopicPartition("a", 0, 1))
		c.expect(r, "1:y", "2:z")
	})
}

func TestAReaderInARackTakesTheFollowerThatItsLeaderNames(t *testing.T) {
	inBubble(t, func(c *cluster) {
		c.produce("x")
		c.SetFollowers("a", 0, []int32{1})
		var behind atomic.Bool
		c.answerFetch(func(request *kmsg.FetchRequest, answer *kmsg.FetchResponseTopicPartition) bool {
			if c.CurrentNode() == 1 {
				answer.ErrorCode = kerr.OffsetOutOfRange.Code
				return behind.Load()
			}
			// Until then the leader hands out nothing itself.
			if request.Rack == "west" {
				answer.PreferredReadReplica = 1
			}
			return !behind.Load()
		})
		c.config.Properties["client.rack"] = "west"
		r := c.reader()
		c.expect(r, "0:x")

		behind.Store(true)
		time.Sleep(time.Second)
		c.produce("y")
		c.expect(r, "1:y")
	})
}

func TestAReaderDoesNotStepOverABatchThatItCannotRead(t *testing.T) {
	inBubble(t, func(c *cluster) {
		c.produce("x")
		var garbled atomic.Int32
		c.answerFetch(func(_ *kmsg.FetchRequest, answer *kmsg.FetchResponseTopicPartition) bool {
			answer.RecordBatches = make([]byte, 20)
			answer.RecordBatches[11], answer.RecordBatches[16] = 8, 99
			return garbled.Add(1) <= 3
		})
		c.expect(c.reader(), "0:x")
	})
}

func TestAReaderThatIsNotPolledStopsFetching(t *testing.T) {
	inBubble(t, func(c *cluster) {
		send, _ := c.producer()
		for range 100 {
			check(c.t, send(string(make([]byte, 100<<10))))
		}
		c.config.Properties["max.partition.fetch.bytes"] = "1"
		r := c.reader().(*reader)
		time.Sleep(time.Minute)
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.queuedBytes < 1<<20 || r.queuedBytes > 1<<20+101<<10 {
			c.t.Errorf("%d bytes are prefetched, want a MiB and at most one more batch", r.queuedBytes)
		}
	})
}

func TestAProducerWritesToATopicThatWasCreatedAnew(t *testing.T) {
	inBubble(t, func(c *cluster) {
		send, p := c.producer()
		check(c.t, send("old"))
		client, err := kgo.NewClient(kgo.SeedBrokers(c.config.Brokers...), kgo.Dialer(c.client.Dial))
		check(c.t, err)
		defer client.Close()
		_, err = kadm.NewClient(client).DeleteTopic(c.t.Context(), "a")
		check(c.t, err)
		_, err = kadm.NewClient(client).CreateTopic(c.t.Context(), 1, 1, nil, "a")
		check(c.t, err)
		time.Sleep(time.Minute)

		for tries := 0; ; tries++ {
			if err = send("new"); err == nil || tries == 2 {
				break
			}
			if p.Broken() {
				send, p = c.producer()
			}
		}
		check(c.t, err)
		c.expect(c.reader(), "0:new")
	})
}

// events lists what a listener has heard.
type events chan string

func (e events) Assigned([]record.TopicPartition) { e <- "assigned" }

func (e events) Revoked(_ context.Context, _ []record.TopicPartition, lost bool) {
	e <- map[bool]string{false: "revoked", true: "lost"}[lost]
}

func (c *cluster) join(g kafka.Group) (kafka.Member, events) {
	heard := make(events, 10)
	m, err := c.client.NewMember(c.config, g, heard)
	check(c.t, err)
	c.t.Cleanup(func() { check(c.t, m.Close()) })
	check(c.t, m.Subscribe([]string{"a"}))
	return m, heard
}

func TestAMemberKeepsItsPartitionsThroughAnOutageShorterThanItsSession(t *testing.T) {
	for name, kip848 := range map[string]bool{"classic": false, "consumer": true} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(c *cluster) {
				_, heard := c.join(kafka.Group{Name: "g", KIP848: kip848, SessionTimeout: 45 * time.Second})
				<-heard
				// The library asks for the commits once, and takes a failure of that for a loss.
				synctest.Wait()
				c.outage(30 * time.Second)
				time.Sleep(time.Minute)
				if len(heard) > 0 {
					c.t.Fatalf("after a short outage the partition was %s", <-heard)
				}
				c.outage(2 * time.Minute)
				if got := []string{<-heard, <-heard}; !slices.Equal(got, []string{"lost", "assigned"}) {
					c.t.Errorf("after a long outage the partition was %v", got)
				}
			})
		})
	}
}

func TestAMemberDoesNotFallBackFromKIP848(t *testing.T) {
	inBubble(t, func(c *cluster) {
		m, _ := c.join(kafka.Group{Name: "g", KIP848: true})
		ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
		defer cancel()
		if _, err := m.Poll(ctx, 1); !kafka.Misconfigured(err) {
			c.t.Errorf("on Kafka 3.6: %v", err)
		}
	}, kfake.MaxVersions(kversion.V3_6_0()))
}

func TestACommitThatTookTwoTriesEndsItsEpoch(t *testing.T) {
	inBubble(t, func(c *cluster) {
		m, heard := c.join(kafka.Group{Name: "g", SessionTimeout: 45 * time.Second})
		<-heard
		transactor, err := m.NewTransactor(c.t.Context(), "t", kafka.ProducerOptions{Timeout: time.Minute})
		check(c.t, err)
		defer transactor.Close()
		c.ControlKey(kmsg.EndTxn.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, net.ErrClosed, true })
		p := kafka.Positions{Commits: []record.Commit{{TopicPartition: a0, Offset: 1}}, Owned: func() bool { return true }}
		if check(c.t, transactor.Commit(c.t.Context(), nil, p)); !transactor.Broken() {
			c.t.Error("the first request could still end the next transaction")
		}
	})
}

func TestAnIdleReaderAsksSeldomAndStillMissesNothing(t *testing.T) {
	inBubble(t, func(c *cluster) {
		c.produce("x")
		c.config.Tailing = true
		r := c.reader()
		c.expect(r, "0:x")
		fetches := c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Observe: true, Count: -1})
		for _, step := range []struct {
			do   func()
			want string
		}{{func() { c.produce("y") }, "1:y"}, {func() { r.Start(a0, 1) }, "1:y"}} {
			before := fetches.Hits()
			time.Sleep(time.Minute + idleWait/4)
			if n := fetches.Hits() - before; n > 100 {
				c.t.Errorf("%d fetches in an idle minute", n)
			}
			began := time.Now()
			step.do()
			if c.expect(r, step.want); time.Since(began) > idleWait/4 {
				c.t.Errorf("the record came after %v", time.Since(began))
			}
		}
	})
}
