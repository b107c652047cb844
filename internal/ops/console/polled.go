package console

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// askEvery is a little under the page's second, so that each of its requests gets a new answer.
	askEvery   = 800 * time.Millisecond
	askTimeout = 10 * time.Second
	// overdue is how long a question may go unanswered before the page says so.
	overdue = 2500 * time.Millisecond
)

// polls owns the goroutines that ask on the console's behalf.
type polls struct {
	open context.Context
	stop context.CancelFunc
	// mu keeps a start from overlapping the wait in close.
	mu      sync.Mutex
	running sync.WaitGroup
}

func newPolls() *polls {
	open, stop := context.WithCancel(context.Background())
	return &polls{open: open, stop: stop}
}

func (p *polls) start(ask func(context.Context)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed() {
		return
	}
	p.running.Go(func() {
		ctx, cancel := context.WithTimeout(p.open, askTimeout)
		defer cancel()
		ask(ctx)
	})
}

func (p *polls) closed() bool { return p.open.Err() != nil }

func (p *polls) close() {
	p.mu.Lock()
	p.stop()
	p.mu.Unlock()
	p.running.Wait()
}

// polled is the last answer to a question that may be slow. Any number of viewers cause one
// question at a time, and none of them has to wait for it.
type polled[T any] struct {
	// every, unless 0, replaces askEvery.
	every time.Duration

	mu    sync.Mutex
	value T
	err   error
	// answered is when value came, and unanswered when the first question since then was asked.
	asked, answered, unanswered time.Time
	// asking is closed when the question in progress ends, and nil if there is none.
	asking chan struct{}
}

// freshness says how far a figure can be trusted.
type freshness struct {
	// Age is in milliseconds, and -1 if there has never been an answer.
	Age int64 `json:"age"`
	// Trouble is why there is no newer one, once that is overdue.
	Trouble string `json:"trouble"`
}

// get asks again if it is time to, and waits for that answer only while patience lasts.
func (p *polled[T]) get(patience context.Context, owner *polls, ask func(context.Context) (T, error)) (T, freshness) {
	p.mu.Lock()
	if p.asking == nil && time.Since(p.asked) >= cmp.Or(p.every, askEvery) {
		if p.asking, p.asked = make(chan struct{}), time.Now(); p.unanswered.IsZero() {
			p.unanswered = p.asked
		}
		owner.start(func(ctx context.Context) { p.keep(ask(ctx)) })
	}
	asking := p.asking
	p.mu.Unlock()
	if asking != nil {
		select {
		case <-asking:
		case <-patience.Done():
		}
	}
	return p.last()
}

func (p *polled[T]) keep(value T, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err = err; err == nil {
		p.value, p.answered, p.unanswered = value, time.Now(), time.Time{}
	}
	close(p.asking)
	p.asking = nil
}

func (p *polled[T]) last() (T, freshness) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f := freshness{Age: -1}
	if !p.answered.IsZero() {
		f.Age = time.Since(p.answered).Milliseconds()
	}
	switch {
	case p.unanswered.IsZero() || time.Since(p.unanswered) < overdue:
	case p.err == nil || errors.Is(p.err, context.DeadlineExceeded):
		f.Trouble = "the request is overdue"
	default:
		f.Trouble = p.err.Error()
	}
	return p.value, f
}
