package wire

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Input is checked as a whole before any of it is sent, so it has to fit in memory.
const (
	maxLineBytes  = 8 << 20
	maxInputBytes = 256 << 20
	maxRecords    = 1_000_000
)

// ParseValue takes a line as the record's value.
func ParseValue(line []byte, r *kgo.Record) error {
	r.Value = bytes.Clone(line)
	return nil
}

// ReadLines makes a record of each line that is not blank, by having parse fill a
// copy of template. An error names the first bad line.
func ReadLines(ctx context.Context, in io.Reader, template kgo.Record, parse func([]byte, *kgo.Record) error) ([]*kgo.Record, error) {
	var records []*kgo.Record
	done := make(chan error, 1)
	// A read of standard input cannot be cancelled. Left behind, it ends with the process.
	go func() {
		var err error
		records, err = readLines(in, template, parse)
		done <- err
	}()
	select {
	case err := <-done:
		return records, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func readLines(in io.Reader, template kgo.Record, parse func([]byte, *kgo.Record) error) (records []*kgo.Record, err error) {
	lines := bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLineBytes+len("\r\n"))
	number, size := 1, 0
	for ; lines.Scan(); number++ {
		if size += len(lines.Bytes()) + 1; size > maxInputBytes || len(records) == maxRecords {
			return nil, fmt.Errorf("line %d: the input is over the limit of %d MiB or %d records; send it in parts", number, maxInputBytes>>20, maxRecords)
		}
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		r := template
		if err := parse(lines.Bytes(), &r); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		records = append(records, &r)
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("line %d: longer than the limit of %d MiB", number, maxLineBytes>>20)
	}
	return records, lines.Err()
}
