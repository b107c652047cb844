package nmea

// Fault is why a line is no usable sentence. Every error of [Parse] wraps one.
type Fault string

// The faults, in the order in which they are looked for.
const (
	TooLong     Fault = "too_long"
	NoSentence  Fault = "no_sentence"
	NoChecksum  Fault = "no_checksum"
	BadChecksum Fault = "bad_checksum"
	BadField    Fault = "bad_field"
)

// Faults lists every fault.
func Faults() []Fault { return []Fault{TooLong, NoSentence, NoChecksum, BadChecksum, BadField} }

func (f Fault) Error() string { return string(f) }
