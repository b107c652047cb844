package reader

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/handlers/boat"
	"github.com/headwater/headwater/handlers/boat/nmea"
)

// fingerprinted is how many readings identify a log. Taking only its beginning
// lets a log grow, or lose its end, and stay the same source.
const fingerprinted = 100

// defaultDay is fixed, so that a log gives the same records on any day.
var defaultDay = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// Log is a file of sentences. Its records depend on its sentences alone, not on
// its name, its line ends or when it is read.
type Log struct {
	// Source is the [boat.Origin.Source] of its records.
	Source string
	// Start is its first time, which the readings before that also get.
	Start time.Time
	// HasTime and HasDate say whether any of its sentences tells that.
	HasTime, HasDate bool

	path string
}

// OpenLog looks through a file for its first time and date. If it has no date, it
// starts on that day, which is a midnight in UTC; zero means 1 January 2000.
// A file without a single good sentence is an error.
func OpenLog(path string, day time.Time) (*Log, error) {
	if !day.IsZero() && (day.Year() < nmea.FirstYear || day.Year() > nmea.LastYear) {
		return nil, fmt.Errorf("the date must be in the years %d to %d", nmea.FirstYear, nmea.LastYear)
	}
	file, err := openFile(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	l := &Log{path: path, Start: cmp.Or(day, defaultDay)}
	if err := l.survey(file); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return l, nil
}

func openFile(path string) (*os.File, error) {
	info, err := os.Stat(path)
	if _, _, notAddress := net.SplitHostPort(path); errors.Is(err, fs.ErrNotExist) && notAddress == nil {
		return nil, fmt.Errorf("there is no file %s; for a feed, write tcp://%[1]s", path)
	} else if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", path, errors.Unwrap(err))
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is a directory, a pipe or a device; a log must be a file, because it is read twice", path)
	}
	return os.Open(path)
}

func (l *Log) survey(file io.Reader) error {
	var (
		days           calendar
		fingerprint    = sha256.New()
		good, readings int
		firstFault     error
	)
	for line, err := range nmea.Lines(file) {
		if err != nil {
			return err
		}
		s, err := nmea.Parse(line)
		if err != nil {
			firstFault = cmp.Or(firstFault, err)
			continue
		}
		good++
		if s.Stamp != nil && !l.HasDate {
			l.learn(&days, *s.Stamp)
		}
		if readings < fingerprinted && (s.Reading != nil || s.Stamp != nil) {
			_, _ = fmt.Fprintln(fingerprint, s.Body)
		}
		if s.Reading != nil {
			readings++
		}
		if l.HasDate && readings >= fingerprinted {
			break
		}
	}
	if good == 0 && firstFault == nil {
		return errors.New("the file is empty")
	} else if good == 0 {
		return fmt.Errorf("no line is an NMEA 0183 sentence with a right checksum (the first: %w)", firstFault)
	}
	l.Source = fmt.Sprintf("%s%x", boat.LogPrefix, fingerprint.Sum(nil)[:6])
	return nil
}

// learn counts days from the assumed one until a date comes, and then moves the
// start by as much as the assumption was off.
func (l *Log) learn(days *calendar, s nmea.Stamp) {
	if !l.HasTime {
		l.HasTime, l.Start = true, l.Start.Add(s.OfDay)
		days.latest = l.Start
	}
	assumed := days.observe(nmea.Stamp{OfDay: s.OfDay})
	if !s.Day.IsZero() {
		l.HasDate, l.Start = true, s.Day.Add(s.OfDay).Add(l.Start.Sub(assumed))
	}
}

// Live implements [Source].
func (*Log) Live() bool { return false }

// String implements [Source].
func (l *Log) String() string {
	text := fmt.Sprintf("Source %s, from %s UTC.", l.Source, l.Start.Format(time.DateTime))
	if !l.HasTime {
		return text + " The log tells no time, so every reading has that one."
	} else if !l.HasDate {
		return text + " The log has no date; --date sets it."
	}
	return text
}

// Read implements [Source].
func (l *Log) Read(ctx context.Context, log *zap.Logger, counts *Counts, emit func(boat.Reading) error) error {
	file, err := openFile(l.path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	days := calendar{latest: l.Start}
	r := recorder{source: l.Source, log: log, counts: counts, emit: emit}
	return r.record(ctx, file, func(s *nmea.Stamp) time.Time {
		if s == nil {
			return days.latest
		}
		return days.observe(*s)
	})
}
