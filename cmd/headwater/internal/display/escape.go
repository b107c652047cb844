package display

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Escape returns text as one line, with Go's escapes for control characters,
// invisible ones and bytes that are not UTF-8.
func Escape[T ~string | ~[]byte](text T) string {
	var b strings.Builder
	for rest := string(text); rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			b.WriteString(rest[:size])
		} else {
			b.WriteString(strings.Trim(strconv.Quote(rest[:size]), `"`))
		}
		rest = rest[size:]
	}
	return b.String()
}

// Clip is Escape, cut to about that many characters.
func Clip(text string, limit int) string {
	if runes := []rune(Escape(text)); len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return Escape(text)
}

// escapeJSON escapes what JSON allows in a string but a terminal may act on.
func escapeJSON(line string) string {
	var b strings.Builder
	for _, r := range line {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}

// Count writes a number with its noun, whose plural takes an s.
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
