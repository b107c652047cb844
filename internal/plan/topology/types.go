package topology

import (
	"slices"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/plan"
)

// TypeSource is where a listener finds a record's type, if not in one header.
type TypeSource struct {
	// Name stands before a type in messages, as a header's name would.
	Name string
	// Open gets the routes with their policies complete.
	Open func(*Environment, []Route) (plan.TypeFinder, error)
}

// TypeName is what the listener's messages call a record's type.
func (d *Declaration) TypeName() string {
	if d.TypeSource != nil {
		return d.TypeSource.Name
	}
	return d.TypeHeader
}

// Namer is an opened format whose values tell the name of their type.
type Namer interface {
	// TypeName returns "" for a value that has none.
	TypeName(at codec.Place, data []byte) (string, error)
	// NameSource is the same for formats that give the same names. Its error says why
	// the format can give none.
	NameSource() (string, error)
}

// Writer is an opened format that needs more to write than to read.
type Writer interface {
	// CheckWriting says what is missing.
	CheckWriting() error
}

// NoteReader tells the app's outlets which header a listener routes on.
func (e *Environment) NoteReader(l *plan.Listener) { e.readers = append(e.readers, l) }

// TypeHeaders returns those that the app's own listeners route a topic on. It is complete,
// and safe for concurrent use, once the app is built.
func (e *Environment) TypeHeaders(topic string) (headers []string) {
	for _, r := range e.readers {
		if r.Reads(topic) && !slices.Contains(headers, r.Router.Header) {
			headers = append(headers, r.Router.Header)
		}
	}
	return headers
}
