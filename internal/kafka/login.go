package kafka

import (
	"errors"
	"sync"
	"time"
)

const (
	// loginPatience is how long credentials that have worked may be refused. After that the process
	// ends, so that its successor reads them anew.
	loginPatience = time.Minute
	// loginCalm is a time without a refusal, after which the next is taken for a new one.
	loginCalm = 15 * time.Second
)

// Logins is what one cluster's connections have learnt about their credentials. A broker that is
// throttling logins, or cannot reach its own source of users, refuses good ones too.
type Logins struct {
	mu          sync.Mutex
	worked      bool
	first, last time.Time
}

// Worked notes that the cluster has accepted them.
func (l *Logins) Worked() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.worked = true
}

func (l *Logins) refusedForGood() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if now.Sub(l.last) > loginCalm {
		l.first = now
	}
	l.last = now
	return !l.worked || now.Sub(l.first) > loginPatience
}

// Fatal is [Misconfigured], except for a brief refusal of credentials that have worked.
func (c Config) Fatal(err error) bool {
	return Misconfigured(err) && (c.Logins == nil || !errors.Is(err, ErrUnauthenticated) || c.Logins.refusedForGood())
}
