package nmea

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/headwater/headwater/handlers/boat"
)

// Sentence is a line whose checksum is right.
type Sentence struct {
	// Body is the text that the checksum covers.
	Body string
	// Talker and Type are "GP" and "RMC" in $GPRMC. Both are empty for AIS and
	// proprietary sentences.
	Talker, Type string
	// Stamp is nil if the sentence does not tell the time.
	Stamp *Stamp
	// Reading has an empty Origin. It is nil if the sentence has none.
	Reading boat.Reading
}

// Void reports whether the sentence is of a type that gives readings, but has none.
func (s Sentence) Void() bool { return s.Reading == nil && decoders[s.Type] != nil }

// Parse decodes one line. It skips what comes before the "$" or "!", such as a
// tag block or a logger's timestamp. Its error wraps a [Fault].
func Parse(line string) (Sentence, error) {
	if len(line) > MaxLine {
		return Sentence{}, fmt.Errorf("%w: more than %d bytes", TooLong, MaxLine)
	}
	start := strings.IndexAny(line, "$!")
	if start < 0 {
		return Sentence{}, fmt.Errorf("%w: neither $ nor ! starts one", NoSentence)
	}
	body, err := verify(line[start+1:])
	if err != nil {
		return Sentence{}, err
	}
	s, f := Sentence{Body: body}, fields{values: strings.Split(body, ",")}
	// A maker's own sentences begin with P, and can look like others: $PGRMC.
	address := f.values[0]
	if line[start] == '!' || len(address) != 5 || address[0] == 'P' {
		return s, nil
	}
	s.Talker, s.Type = address[:2], address[2:]
	if strings.ContainsFunc(s.Talker, func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' }) {
		return Sentence{}, fmt.Errorf("%w: talker %q", BadField, s.Talker)
	}
	s.Stamp = f.stamp(s.Type)
	if decode := decoders[s.Type]; decode != nil {
		s.Reading = decode(&f)
	}
	if f.err != nil {
		return Sentence{}, f.err
	}
	return s, nil
}

// Format returns the line for a sentence's body, with its checksum and no line end.
func Format(body string) string { return fmt.Sprintf("$%s*%02X", body, checksum(body)) }

func verify(text string) (body string, err error) {
	body, digits, _ := strings.Cut(strings.TrimRight(text, " \t\x00\x1a"), "*")
	if len(digits) < 2 {
		return "", fmt.Errorf("%w: the line may be cut off", NoChecksum)
	}
	want := checksum(body)
	if got, err := strconv.ParseUint(digits, 16, 8); err != nil || len(digits) > 2 || byte(got) != want {
		return "", fmt.Errorf("%w: want *%02X and then the line's end", BadChecksum, want)
	}
	return body, nil
}

func checksum(body string) (sum byte) {
	for i := range len(body) {
		sum ^= body[i]
	}
	return sum
}
