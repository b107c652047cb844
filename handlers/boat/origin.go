package boat

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// LogPrefix begins the [Origin.Source] of readings from a log.
const LogPrefix = "log-"

const maxNameLength = 300

// Origin says when and where a reading was made.
type Origin struct {
	Time time.Time `json:"time"`
	// Source is a feed's address, or LogPrefix and a fingerprint of the log.
	Source string `json:"source"`
	// Seq numbers a source's records on one topic, from 1. It tells apart readings
	// of one Time, and is the same whenever a log is read.
	Seq int64 `json:"seq"`
	// Talker is the sentence's talker id, such as "GP".
	Talker string `json:"talker,omitempty"`
}

// FromLog reports whether the reading may come again, with the same Source and Seq.
func (o Origin) FromLog() bool { return strings.HasPrefix(o.Source, LogPrefix) }

func (o Origin) validate() error {
	switch {
	case o.Time.IsZero():
		return errors.New("time is missing")
	case o.Source == "":
		return errors.New("source is missing")
	case o.Seq < 1:
		return errors.New("seq is missing, or less than 1")
	case len(o.Source) > maxNameLength || len(o.Talker) > maxNameLength:
		return fmt.Errorf("source or talker is longer than %d bytes", maxNameLength)
	}
	return nil
}
