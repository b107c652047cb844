package display

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"golang.org/x/term"
)

// Screen is standard output, for results, and standard error, for all else.
// It is safe for concurrent use.
type Screen struct {
	// JSON says that results are to be JSON Lines.
	JSON bool

	mu  sync.Mutex
	err error
	// terminal is set if progress can be redrawn in place, and drawn while it shows.
	terminal, drawn bool
	nextProgress    time.Time
}

// New returns the process's screen.
func New(asJSON bool) *Screen {
	s := &Screen{JSON: asJSON, terminal: term.IsTerminal(int(os.Stderr.Fd()))}
	s.postponeProgress()
	return s
}

// Result prints value as a line of JSON if that was asked for, and otherwise calls text.
func Result[T any](s *Screen, value T, text func()) {
	if !s.JSON {
		text()
		return
	}
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // the results are the tool's own types
	}
	s.write(os.Stdout, escapeJSON(strings.TrimSuffix(line.String(), "\n"))+"\n")
}

// Linef prints one line of a result.
func (s *Screen) Linef(format string, args ...any) {
	s.write(os.Stdout, Escape(fmt.Sprintf(format, args...))+"\n")
}

// Notef prints one line that is no part of the result.
func (s *Screen) Notef(format string, args ...any) {
	s.write(os.Stderr, Escape(fmt.Sprintf(format, args...))+"\n")
}

// Table prints rows in aligned columns.
func (s *Screen) Table(rows [][]string) {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Escape(cell)
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t")) // a Builder cannot fail
	}
	_ = w.Flush()
	s.write(os.Stdout, text.String())
}

// Clear empties a terminal, for the next view of something that is watched.
func (s *Screen) Clear() {
	if !s.JSON && term.IsTerminal(int(os.Stdout.Fd())) {
		s.write(os.Stdout, "\x1b[H\x1b[2J")
	}
}

// Progress shows how far work has come, once it has turned out to be long: in
// place on a terminal, and otherwise as an occasional line.
func (s *Screen) Progress(what string, done, total int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if total <= 0 || time.Now().Before(s.nextProgress) {
		return
	}
	s.postponeProgress()
	s.erase()
	line := fmt.Sprintf("%s: %d%% (%d of %d)", Escape(what), 100*done/total, done, total)
	if s.drawn = s.terminal; !s.drawn {
		line += "\n"
	}
	_, _ = os.Stderr.WriteString(line)
}

// Close removes the progress, and reports whether all results were written.
func (s *Screen) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	return s.err
}

func (s *Screen) postponeProgress() {
	pause := 5 * time.Second
	if s.terminal {
		pause = 250 * time.Millisecond
	}
	s.nextProgress = time.Now().Add(pause)
}

func (s *Screen) erase() {
	if s.drawn {
		_, _ = os.Stderr.WriteString("\r\x1b[K")
		s.drawn = false
	}
}

func (s *Screen) write(to *os.File, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	if _, err := to.WriteString(text); err != nil && to == os.Stdout {
		s.err = err
	}
}
