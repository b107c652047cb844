package probe

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const journalFile = "journal"

// Step is a point in a handler's call.
type Step string

// The steps. A call that fails has only the first.
const (
	Began     Step = "began"
	Ended     Step = "ended"
	Cancelled Step = "cancelled"
)

// Entry is one line of the journal.
type Entry struct {
	Step Step
	Pid  int
	Seq  int
	Key  string
}

// note is a single appending write, so the journal has one order across replicas.
func (s *service) note(step Step, in input) error {
	_, err := fmt.Fprintf(s.journal, "%s %d %d %s\n", step, os.Getpid(), in.Command.Seq, in.Key)
	return err
}

// ReadJournal returns the complete lines so far.
func ReadJournal(dir string) ([]Entry, error) {
	text, err := os.ReadFile(filepath.Join(dir, journalFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var entries []Entry
	for line := range strings.Lines(string(text)) {
		if line, complete := strings.CutSuffix(line, "\n"); complete {
			fields := strings.SplitN(line, " ", 4)
			pid, pidErr := strconv.Atoi(fields[1])
			seq, seqErr := strconv.Atoi(fields[2])
			entries = append(entries, Entry{Step(fields[0]), pid, seq, fields[3]})
			err = errors.Join(err, pidErr, seqErr)
		}
	}
	return entries, err
}
