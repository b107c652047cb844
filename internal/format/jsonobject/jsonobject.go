// Package jsonobject finds the members of a JSON object without decoding them.
//
// It may import text.
package jsonobject

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/goccy/go-json/jsontext"

	"github.com/headwater/headwater/internal/format/text"
)

type scanner struct {
	input   bytes.Buffer
	decoder jsontext.Decoder
}

var (
	scanners = sync.Pool{New: func() any { return new(scanner) }}
	// asEncodingJSON accepts what the decoder of payloads does.
	asEncodingJSON = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
)

// Members visits those of an object in order, with each value as it is written in data.
// The error says why data is not one JSON object.
func Members(data []byte, visit func(name, value []byte)) error {
	data = text.WithoutBOM(data)
	s := scanners.Get().(*scanner)
	s.input = *bytes.NewBuffer(data)
	s.decoder.Reset(&s.input, asEncodingJSON...)
	err := s.members(data, visit)
	// The pool must not keep the record.
	s.input = bytes.Buffer{}
	s.decoder.Reset(&s.input)
	if scanners.Put(s); err != nil {
		return fmt.Errorf("the value is not a JSON object: %w", err)
	}
	return nil
}

func (s *scanner) members(data []byte, visit func(name, value []byte)) error {
	if open, err := s.decoder.ReadToken(); err != nil {
		return err
	} else if open.Kind() != '{' {
		return errors.New("it does not start with {")
	}
	for s.decoder.PeekKind() == '"' {
		name, err := s.next(data)
		if err != nil {
			return err
		}
		value, err := s.next(data)
		if err != nil {
			return err
		}
		visit(Text(name), value)
	}
	if _, err := s.decoder.ReadToken(); err != nil {
		return err
	} else if _, err := s.decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("more follows its end")
	}
	return nil
}

// next returns a part of data, which outlasts the decoder's own slice.
func (s *scanner) next(data []byte) ([]byte, error) {
	value, err := s.decoder.ReadValue()
	if err != nil {
		return nil, err
	}
	end := int(s.decoder.InputOffset())
	return data[end-len(value) : end : end], nil
}

// Field returns the value at a path of names joined by dots, or nil. A name may have dots
// of its own. Of repeated members the last counts, as in decoding.
func Field(data []byte, path string) (found []byte, err error) {
	err = Members(data, func(name, value []byte) {
		if len(name) > len(path) || path[:len(name)] != string(name) {
			return
		}
		if rest := path[len(name):]; rest == "" {
			found = value
		} else if rest, nested := strings.CutPrefix(rest, "."); nested && value[0] == '{' {
			if inner, _ := Field(value, rest); inner != nil {
				found = inner
			}
		}
	})
	return found, err
}

// Text returns the contents of a valid string, nil for null, and any other value as it is.
func Text(value []byte) []byte {
	switch {
	case len(value) == 0 || value[0] == 'n':
		return nil
	case value[0] != '"':
		return value
	case bytes.IndexByte(value, '\\') < 0:
		return value[1 : len(value)-1]
	}
	// The error is for bytes that are not UTF-8, which have been replaced.
	unquoted, _ := jsontext.AppendUnquote([]byte{}, value)
	return unquoted
}
