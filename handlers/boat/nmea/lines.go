package nmea

import (
	"bufio"
	"bytes"
	"io"
	"iter"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLine is the most bytes in a line. The standard allows a sentence 82, but
// instruments exceed that, and a tag block comes on top.
const MaxLine = 1024

// Lines yields the lines that are not blank, whether they end in LF, CRLF, CR or
// nothing, and last the error that ended the stream, unless that is io.EOF.
// Of a line over [MaxLine] it yields only enough for [Parse] to refuse it.
func Lines(r io.Reader) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		scanner := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
		scanner.Split(new(splitter).split)
		for scanner.Scan() {
			if line := scanner.Text(); strings.TrimSpace(line) != "" && !yield(line, nil) {
				return
			}
		}
		if err := scanner.Err(); err != nil {
			yield("", err)
		}
	}
}

type splitter struct {
	// skipping is set in the rest of a line that is too long.
	skipping bool
}

// split never waits to see whether LF follows CR, which would delay a live
// reading. The LF gives a blank line instead.
func (s *splitter) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end >= 0:
		advance = end + 1
	case len(data) > MaxLine || atEOF && len(data) > 0:
		advance, end = len(data), len(data)
	default:
		return 0, nil, nil
	}
	line = data[:min(end, MaxLine+1)]
	if s.skipping {
		line = line[:0]
	}
	s.skipping = advance == end
	return advance, line, nil
}
