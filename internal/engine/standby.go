package engine

import (
	"bytes"
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/source"
	"github.com/headwater/headwater/internal/state/store"
	"github.com/headwater/headwater/internal/wait"
)

const (
	// A partition that is opened waits that long for its standby, if that lacks no more offsets than this. It is already fetching.
	lastRecordsWait, lastRecords = 500 * time.Millisecond, 10_000
	standbyRetry                 = 2 * time.Second
)

// standbys is the store.Provider of a replica that keeps a copy of every partition's state. No client lets us say who gets a
// partition under both group protocols, so any replica may. A copy follows the changelog while nobody has it open.
type standbys struct {
	reporter
	store.Provider
	restorer *restorer
	reader   *source.Ranges
	all      []*standby
	// describing bounds the requests of the copies that start.
	describing wait.Semaphore
}

// standby is one partition's.
type standby struct {
	id record.TopicPartition
	// free has the copy, which may be nil, while nobody uses it.
	free chan *stateCopy
	// next is the offset that the copy has reached, or negative while there is none.
	next atomic.Int64
	end  atomic.Pointer[logEnd]
	// released follows each fall of wanted.
	released wait.Signal

	mu sync.Mutex
	// wanted counts the owners that have the copy or wait for it. yield ends its following.
	wanted int
	yield  context.CancelFunc
	// handedOver, unless 0, is where the changelog ended when the owner had committed all and let go.
	handedOver int64
}

// logEnd is where a changelog's partition ended at a time.
type logEnd struct {
	offset int64
	at     time.Time
}

// stateCopy is a store with all of its changelog below next. It belongs to one goroutine at a time.
type stateCopy struct {
	store.Store
	log store.Changelog
	// applied is the offset after its last record. current is when it last lacked nothing.
	next, applied int64
	current       time.Time
	// damaged is whoever is to hear of that, and broken is set once there was something to hear.
	damaged atomic.Pointer[func(error)]
	broken  atomic.Bool
}

// fits reports whether the copy comes to the true state by reading on in that log.
func (c *stateCopy) fits(log store.Changelog) bool {
	fresh := log.High-c.next <= 1 || log.Now.Sub(c.current) < c.log.TombstonesLast/2
	return !c.broken.Load() && c.log.TopicID == log.TopicID && c.next >= log.Low && c.applied <= log.High && fresh
}

// withStandbys takes the place of the restorer's stores.
func (r *restorer) withStandbys(reader kafka.Reader) *standbys {
	s := &standbys{reporter: r.reporter, Provider: r.stores, restorer: r, reader: source.NewRanges(reader), describing: make(wait.Semaphore, 4)}
	for partition := range r.topic.Facts().Partitions {
		p := &standby{id: record.TopicPartition{Topic: r.topic.Name, Partition: partition}, free: make(chan *stateCopy, 1), released: make(wait.Signal, 1), yield: func() {}}
		p.free <- nil
		p.next.Store(-1)
		s.all = append(s.all, p)
	}
	r.stores = s
	return s
}

// Open implements store.Provider.
func (s *standbys) Open(ctx context.Context, partition int32, log store.Changelog, damaged func(error)) (_ store.Store, from int64, err error) {
	p := s.all[partition]
	for began := time.Now(); p.next.Load() >= max(0, log.High-lastRecords) && p.next.Load() < log.High && time.Since(began) < lastRecordsWait && clock.Sleep(ctx, 2*time.Millisecond); {
	}
	p.want(1)
	var c *stateCopy
	select {
	case c = <-p.free:
	case <-ctx.Done():
		p.want(-1)
		return nil, 0, ctx.Err()
	}
	// Only state on disk comes with those.
	if log.TopicID == "" {
		log.TopicID, log.TombstonesLast = s.identify(ctx, c)
	}
	if c != nil && !c.fits(log) {
		c = s.discard(c)
	}
	if c == nil {
		if c, err = s.open(ctx, p, log); err != nil {
			p.giveBack(nil)
			p.want(-1)
			return nil, 0, err
		}
	}
	if c.damaged.Store(&damaged); c.broken.Load() {
		damaged(errors.New("it was damaged as a standby"))
	}
	return &lentCopy{Store: c.Store, of: s, standby: p, copy: c}, min(c.next, log.High), nil
}

// identify waits for the changelog's id, as far as there is a copy to judge by it.
func (s *standbys) identify(ctx context.Context, c *stateCopy) (id string, tombstonesLast time.Duration) {
	for cluster, topic := s.restorer.cluster, s.restorer.topic.Name; ctx.Err() == nil; clock.Sleep(ctx, 100*time.Millisecond) {
		identity, err := cluster.Admin.Identify(ctx, []string{topic})
		if err == nil && c != nil {
			tombstonesLast = c.log.TombstonesLast
		} else if err == nil {
			tombstonesLast, err = cluster.TombstonesLast(ctx, topic)
		}
		if err == nil {
			return identity.Topics[topic].ID, tombstonesLast
		}
	}
	return "", 0
}

func (s *standbys) open(ctx context.Context, p *standby, log store.Changelog) (_ *stateCopy, err error) {
	c := &stateCopy{log: log, current: log.Now}
	c.Store, c.next, err = s.Provider.Open(ctx, p.id.Partition, log, func(damage error) {
		if c.broken.Store(true); c.damaged.Load() != nil {
			(*c.damaged.Load())(damage)
		}
	})
	c.applied = c.next
	return c, err
}

func (s *standbys) discard(c *stateCopy) *stateCopy {
	if c != nil {
		if err := c.Close(); err != nil {
			s.log.Warn("closing a standby's state on disk", zap.Error(err))
		}
	}
	return nil
}

// Close implements store.Provider.
func (s *standbys) Close() error {
	for _, p := range s.all {
		s.discard(<-p.free)
	}
	return s.Provider.Close()
}

func (p *standby) want(more int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.wanted, p.handedOver = p.wanted+more, 0
	p.yield()
	p.released.Send()
}

func (p *standby) giveBack(c *stateCopy) {
	if p.next.Store(-1); c != nil {
		p.next.Store(c.next)
	}
	p.free <- c
}

// handOver lets a store in memory stay as the partition's standby, since it has all that is committed and nothing else. It
// needs the partition's lock. One on disk is opened again at its checkpoint.
func (s *standbys) handOver(o *assignedPartition) {
	if s != nil && o.set.listener.Disk == nil && o.own != nil && o.own.store != nil && !o.Busy() && !o.Unsaved() {
		p := s.all[o.id.Partition]
		p.mu.Lock()
		defer p.mu.Unlock()
		p.handedOver = o.inputs[0].history.Origin.ChangelogEnd
	}
}

// lentCopy is a copy in its owner's hands.
type lentCopy struct {
	store.Store
	of      *standbys
	standby *standby
	copy    *stateCopy
	// scanning keeps a scan from outlasting Close, after which the store may change under it.
	scanning sync.RWMutex
	closed   bool
	// notes has the latest of the partition's own entries, by their keys. The committer writes those past the store.
	notes sync.Map
}

// noteSuffix ends the key of an entry that belongs to no record's key.
var noteSuffix = []byte("/0:/")

func (l *lentCopy) Committed(outs []*record.Out, since time.Time) {
	for _, out := range outs {
		if bytes.HasSuffix(out.Key, noteSuffix) {
			l.notes.Store(string(out.Key), &record.Record{Key: out.Key, Value: out.Value})
		}
	}
	l.Store.Committed(outs, since)
}

// Scan implements store.Scanner.
func (l *lentCopy) Scan(name string, users sync.Locker, visit func(store.Key, store.Value) error) error {
	l.scanning.RLock()
	defer l.scanning.RUnlock()
	if l.closed {
		return store.ErrUnavailable
	} else if s, can := l.Store.(store.Scanner); can {
		return s.Scan(name, users, visit)
	}
	users.Lock()
	defer users.Unlock()
	return l.Each(name, visit)
}

func (l *lentCopy) Close() (err error) {
	l.scanning.Lock()
	l.closed = true
	l.scanning.Unlock()
	p, c := l.standby, l.copy
	p.mu.Lock()
	end := p.handedOver
	p.mu.Unlock()
	var notes []*record.Record
	for _, note := range l.notes.Range {
		notes = append(notes, note.(*record.Record))
	}
	if end > 0 && c.Restore(notes) == nil {
		c.damaged.Store(nil)
		c.next, c.applied, c.current = end, end, time.Now()
	} else {
		c, err = nil, c.Close()
	}
	p.giveBack(c)
	p.want(-1)
	return err
}

// keep has a partition's copy follow the changelog whenever it has no owner here, until ctx ends.
func (s *standbys) keep(ctx context.Context, p *standby) {
	for ctx.Err() == nil {
		following, stop := context.WithCancel(ctx)
		p.mu.Lock()
		free := p.wanted == 0
		p.yield = stop
		p.mu.Unlock()
		if !free {
			select {
			case <-p.released:
			case <-ctx.Done():
			}
		} else if err := s.follow(following, p); following.Err() == nil {
			s.log.Warn("a standby starts again", fieldsOf(p.id, zap.Error(err))...)
			clock.Sleep(following, standbyRetry)
		}
		stop()
	}
}

// follow returns when ctx ends, or with why the copy has been given up.
func (s *standbys) follow(ctx context.Context, p *standby) (err error) {
	var c *stateCopy
	select {
	case c = <-p.free:
	case <-ctx.Done():
		return nil
	}
	defer func() { p.giveBack(c) }()
	if c == nil {
		log, err := s.describe(ctx, p)
		if err != nil {
			return err
		} else if c, err = s.open(ctx, p, log); err != nil {
			c = nil
			return err
		}
	}
	p.next.Store(c.next)
	var unfit error
	err = s.reader.Read(ctx, p.id, kafka.Position{Offset: c.next}, math.MaxInt64, func(b kafka.Batch) error {
		if s.restorer.full.Load() && !s.restorer.awaitRoom(ctx) {
			return ctx.Err()
		}
		if unfit = c.apply(b, p.end.Load()); unfit == nil {
			p.next.Store(c.next)
		}
		return unfit
	})
	if unfit != nil {
		c = s.discard(c)
	}
	return err
}

// apply takes the latest end that is known, if any.
func (c *stateCopy) apply(b kafka.Batch, end *logEnd) error {
	if end != nil && c.next >= end.offset && end.at.After(c.current) {
		// A store on disk notes that in its next checkpoint.
		c.current = end.at
		c.Committed(nil, end.at)
	}
	switch {
	case c.broken.Load():
		return errors.New("its state on disk is damaged")
	case b.First() < c.next || b.LogStart > c.next && b.First() > c.next:
		return errors.New("the changelog was truncated or recreated")
	case len(b.Records) > 0 && time.Since(c.current) > c.log.TombstonesLast/2:
		return errors.New("it has been behind for so long that compaction may have dropped deletions")
	case len(b.Records) > 0:
		if err := c.Restore(b.Records); err != nil {
			return err
		}
		c.applied = b.Records[len(b.Records)-1].Offset + 1
	}
	c.next = b.Next
	return nil
}

func (s *standbys) describe(ctx context.Context, p *standby) (store.Changelog, error) {
	if !s.describing.Acquire(ctx) {
		return store.Changelog{}, ctx.Err()
	}
	defer s.describing.Release()
	log := store.Changelog{Now: time.Now()}
	log.TopicID, log.TombstonesLast = s.identify(ctx, nil)
	bounds, err := s.restorer.cluster.Admin.Bounds(ctx, []record.TopicPartition{p.id})
	b, known := bounds[p.id]
	if log.Low, log.High = b.Low, b.High; !known {
		return log, errors.Join(errors.New("the changelog's end is not known"), err)
	}
	return log, ctx.Err()
}

// measure asks where the changelog ends, and reports whether each standby has reached where it ended the last time.
func (s *standbys) measure(ctx context.Context) (caughtUp bool) {
	var ids []record.TopicPartition
	for _, p := range s.all {
		ids = append(ids, p.id)
	}
	asked, lag := time.Now(), int64(0)
	// A partition that has no answer is not caught up.
	bounds, _ := s.restorer.cluster.Admin.Bounds(ctx, ids)
	caughtUp = len(bounds) == len(ids)
	for _, p := range s.all {
		p.mu.Lock()
		owned := p.wanted > 0
		p.mu.Unlock()
		last, next := p.end.Load(), p.next.Load()
		b, known := bounds[p.id]
		caughtUp = caughtUp && (owned || next >= b.High || last != nil && next >= last.offset)
		if known {
			p.end.Store(&logEnd{b.High, asked})
		}
		if !owned {
			lag += max(0, b.High-max(b.Low, next))
		}
	}
	s.metrics.StandbyLag.Set(float64(lag))
	return caughtUp
}
