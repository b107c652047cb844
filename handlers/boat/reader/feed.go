package reader

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v7"
	"go.uber.org/zap"

	"github.com/headwater/headwater/handlers/boat"
	"github.com/headwater/headwater/handlers/boat/nmea"
)

const (
	dialTimeout = 10 * time.Second
	firstPause  = 250 * time.Millisecond
	maxPause    = 10 * time.Second
	// feedLastSeq keeps Seq, as nanoseconds, under a millisecond however long a feed runs.
	feedLastSeq = 999_999
)

// Feed is a TCP server that sends sentences as they happen.
type Feed struct {
	// Silence is how long a connection may say nothing before it is given up, since a
	// gateway that loses power closes none. Zero means 30 s.
	Silence time.Duration

	address string
}

// NewFeed takes tcp://HOST:PORT. It does not connect yet.
func NewFeed(address string) (*Feed, error) {
	wrong := errors.New("a feed's address must be tcp://HOST:PORT, such as tcp://192.168.4.1:10110")
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Scheme != "tcp" || u.Hostname() == "" || u.User != nil || strings.Trim(u.Path, "/")+u.RawQuery != "" {
		return nil, wrong
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); err != nil || port == 0 {
		return nil, wrong
	}
	return &Feed{address: u.Host}, nil
}

// Live implements [Source].
func (*Feed) Live() bool { return true }

// String implements [Source].
func (f *Feed) String() string { return "Source tcp://" + f.address + ", timed by the clock." }

// Read implements [Source]. It connects again whenever the connection fails.
func (f *Feed) Read(ctx context.Context, log *zap.Logger, counts *Counts, emit func(boat.Reading) error) error {
	log = log.With(zap.String("feed", f.address))
	// An error of emit ends the reading, where one of the connection does not.
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r := &recorder{source: "tcp://" + f.address, lastSeq: feedLastSeq, log: log, counts: counts, emit: func(reading boat.Reading) error {
		err := emit(reading)
		if err != nil {
			stop(err)
		}
		return err
	}}
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = firstPause, maxPause
	for ctx.Err() == nil {
		before := counts.Totals().Records()
		err := f.listen(ctx, r)
		if ctx.Err() != nil {
			break
		}
		if counts.Totals().Records() > before {
			pauses.Reset()
		}
		pause := pauses.NextBackOff()
		log.Warn("no connection to the feed", zap.Error(cmp.Or(err, io.EOF)), zap.Duration("retry_in", pause.Round(time.Millisecond)))
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// listen records one connection, until it ends.
func (f *Feed) listen(ctx context.Context, r *recorder) error {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", f.address)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	r.log.Info("connected to the feed")
	r.counts.connected.Store(true)
	defer r.counts.connected.Store(false)
	return r.record(ctx, impatient{conn, cmp.Or(f.Silence, 30*time.Second)}, liveTime())
}

// liveTime gives a sentence its own time if it has one, and otherwise the clock's.
// The date is the clock's too, until a sentence tells one.
func liveTime() timekeeper {
	var days calendar
	dated := false
	return func(s *nmea.Stamp) time.Time {
		now := time.Now().UTC().Truncate(time.Millisecond)
		if s == nil {
			return now
		}
		if dated = dated || !s.Day.IsZero(); !dated {
			days.latest = now
		}
		return days.observe(*s)
	}
}

// impatient fails a read that takes longer than the limit.
type impatient struct {
	conn  net.Conn
	limit time.Duration
}

func (i impatient) Read(p []byte) (int, error) {
	if err := i.conn.SetReadDeadline(time.Now().Add(i.limit)); err != nil {
		return 0, err
	}
	return i.conn.Read(p)
}
