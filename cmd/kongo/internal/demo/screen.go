package demo

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/headwater/headwater/handlers/kongo/reference"
)

// ANSI styles.
const (
	bold  = "1"
	faint = "2"
	red   = "1;31"
	green = "1;32"
)

var replicaColours = []string{"36", "35", "33", "32", "34", "31"}

const (
	rowFormat   = "%6s %9s %8s %11s   %s\n"
	rowInterval = time.Second
)

// screen only ever appends lines, so a pipe or a log
// shows what a terminal does, less the colours.
type screen struct {
	out            io.Writer
	colour         bool
	began, lastRow time.Time
	lastLag        int64
	// sampled holds the rules of which a violation has been shown.
	sampled map[string]bool
	// samplesLeft is per step, to spread the samples over the demo.
	samplesLeft int
	// seen counts the violations that are too old to be a sample.
	seen int
}

func newScreen(out *os.File) *screen {
	return &screen{
		out:     out,
		colour:  term.IsTerminal(int(out.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb",
		began:   time.Now(),
		sampled: map[string]bool{},
	}
}

func (s *screen) introduce(where string, rate int, page string) {
	s.printf("%s: %d warehouses, %d trucks and %s goods, at %s events a second.\n",
		s.paint(bold, "Kongo"), warehouses, trucks, count(goods), count(rate))
	s.printf("Each replica is a process. They run on %s.\n", where)
	s.printf("Watch it at %s\n", s.paint(bold, page))
}

func (s *screen) heading(step, steps int, title string) {
	const samplesPerStep = 4
	s.printf("\n%s\n", s.paint(bold, fmt.Sprintf("[%d/%d] %s", step, steps, title)))
	s.lastRow, s.samplesLeft = time.Time{}, samplesPerStep
}

// status prints a row if it is time for one, or the lag has just reached 0.
func (s *screen) status(v view) {
	if time.Since(s.lastRow) >= rowInterval-refresh/2 || v.lag() == 0 && s.lastLag > 0 {
		s.row(v)
		s.sample(v.violations[s.seen:])
		s.seen = len(v.violations)
	}
}

func (s *screen) row(v view) {
	if s.lastRow.IsZero() {
		s.printf("%s", s.paint(faint, fmt.Sprintf(rowFormat, "time", "events", "lag", "violations", "replica owning each partition")))
	}
	s.lastRow, s.lastLag = time.Now(), v.lag()
	var owners []string
	for _, clientID := range v.owners() {
		owners = append(owners, s.owner(clientID))
	}
	s.printf(rowFormat, s.elapsed(), count(v.events()), count(v.lag()), count(len(v.violations)), strings.Join(owners, " "))
}

func (s *screen) owner(clientID string) string {
	var number int
	if _, err := fmt.Sscanf(clientID, replicaPrefix+"%d", &number); err != nil || number < 1 {
		return s.paint(faint, ".")
	}
	return s.paint(replicaColours[(number-1)%len(replicaColours)], strconv.Itoa(number))
}

// sample shows the latest violation of a rule that has not been shown yet.
func (s *screen) sample(violations []reference.Violation) {
	if s.samplesLeft == 0 {
		return
	}
	for _, v := range slices.Backward(violations) {
		if !s.sampled[v.Rule] {
			s.sampled[v.Rule] = true
			s.samplesLeft--
			s.printf("%s\n", s.paint(faint, "       ! "+describe(v)))
			return
		}
	}
}

func describe(v reference.Violation) string {
	const shown = 2
	tags := strings.Join(v.Goods[:min(shown, len(v.Goods))], ", ")
	if len(v.Goods) > shown {
		tags += fmt.Sprintf(" and %d more", len(v.Goods)-shown)
	}
	switch {
	case v.Subject != "":
		tags = v.Subject + " beside " + tags
	case v.LoadKg != "":
		tags += fmt.Sprintf(" brings it to %s kg", v.LoadKg)
	}
	return fmt.Sprintf("%s at %s: %s", v.Rule, v.Location, tags)
}

func (s *screen) verdict(v verdict) {
	for _, line := range v.lines() {
		s.printf("  %-20s %9s\n", line.Label, count(line.Count))
	}
	if v.err() != nil {
		s.printf("\n%s after %s\n", s.paint(red, "FAILED"), s.elapsed())
		return
	}
	s.printf("\n%s: every violation once and in order, after %s.\n", s.paint(green, "EXACT"), s.elapsed())
}

func (s *screen) elapsed() string { return fmt.Sprintf("%.0fs", time.Since(s.began).Seconds()) }

func (s *screen) paint(style, text string) string {
	if !s.colour {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

// printf ignores a failed write: the exit code still carries the verdict.
func (s *screen) printf(format string, args ...any) { _, _ = fmt.Fprintf(s.out, format, args...) }

func count[N int | int64](n N) string { return humanize.Comma(int64(n)) }
