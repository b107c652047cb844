package nmea

import (
	"strings"
	"time"
)

// The years that a date may name. GPS time begins in the first.
const (
	FirstYear = 1980
	LastYear  = 2079
)

// Stamp is the time that a sentence tells, in UTC.
type Stamp struct {
	// Day is a midnight, or zero if the sentence has no date.
	Day time.Time
	// OfDay is the time since midnight, in whole milliseconds.
	OfDay time.Duration
}

// timeField says where a type of sentence has the time.
var timeField = map[string]int{"BWC": 1, "BWR": 1, "GBS": 1, "GGA": 1, "GLL": 5, "GNS": 1, "GRS": 1, "GST": 1, "RMC": 1, "ZDA": 1}

func (f *fields) stamp(sentenceType string) *Stamp {
	i, ok := timeField[sentenceType]
	if !ok || f.text(i) == "" {
		return nil
	}
	s := &Stamp{OfDay: f.timeOfDay(i)}
	switch {
	case sentenceType == "RMC":
		s.Day = f.day(9, f.text(9))
	case sentenceType == "ZDA" && f.text(2) != "" && f.text(3) != "" && f.text(4) != "":
		s.Day = f.day(2, twoDigits(f.text(2))+twoDigits(f.text(3))+f.text(4))
	}
	return s
}

func (f *fields) timeOfDay(i int) time.Duration {
	text, leap := f.text(i), time.Duration(0)
	if fraction, ok := strings.CutPrefix(text, "235960"); ok {
		text, leap = "235959"+fraction, time.Second
	}
	t, err := time.Parse("150405", text)
	if err != nil {
		f.refuse(i, "a time as hhmmss")
		return 0
	}
	return t.Sub(t.Truncate(24*time.Hour)).Truncate(time.Millisecond) + leap
}

// day reads ddmmyy or ddmmyyyy. A receiver that has no date yet may send zeros.
func (f *fields) day(i int, text string) time.Time {
	if strings.Trim(text, "0") == "" {
		return time.Time{}
	}
	if len(text) == 6 {
		century := "20"
		if text[4] >= '8' {
			century = "19"
		}
		text = text[:4] + century + text[4:]
	}
	day, err := time.Parse("02012006", text)
	if err != nil || day.Year() < FirstYear || day.Year() > LastYear {
		f.refuse(i, "a date as day, month and year")
	}
	return day
}

func twoDigits(text string) string {
	if len(text) == 1 {
		return "0" + text
	}
	return text
}
