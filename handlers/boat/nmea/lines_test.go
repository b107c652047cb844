package nmea_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/headwater/headwater/handlers/boat/nmea"
)

func TestLinesAreTheSameHoweverTheyEndOrArrive(t *testing.T) {
	full := strings.Repeat("x", nmea.MaxLine)
	for text, want := range map[string][]string{
		"a\nb\r\nc\rd":                        {"a", "b", "c", "d"},
		"\ufeffa\r\r\n \t\n\nb\n":             {"a", "b"},
		"\xff\xfea\x00\n\x00b\x00":            {"a", "b"},
		full + "\na":                          {full, "a"},
		strings.Repeat(full, 100) + "\r\na\n": {full + "x", "a"},
		"a\n" + full + full:                   {"a", full + "x"},
		"":                                    nil,
	} {
		for _, stream := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			var got []string
			for line, err := range nmea.Lines(stream) {
				if got = append(got, line); err != nil {
					t.Fatal(err)
				}
			}
			if !slices.Equal(got, want) {
				t.Errorf("%.30q: got %.30q", text, got)
			}
		}
	}
}

func TestErrorOfTheStreamComesLast(t *testing.T) {
	var errs []error
	for _, err := range nmea.Lines(io.MultiReader(strings.NewReader("one\ntwo\n"), iotest.ErrReader(io.ErrClosedPipe))) {
		errs = append(errs, err)
	}
	if len(errs) != 3 || errs[1] != nil || !errors.Is(errs[2], io.ErrClosedPipe) {
		t.Errorf("got %v", errs)
	}
}
