package topology

import (
	"errors"

	"github.com/headwater/headwater/codec"
)

// KeyForm is how a table gives all spellings of a key the same bytes.
type KeyForm struct {
	// Name changes whenever the bytes of Encode may.
	Name string
	// Decode refuses a key with a part for which target has no place, since two keys would become one.
	Decode func(at codec.Place, data []byte, target any) error
	// Encode asks no registry.
	Encode func(at codec.Place, key any) ([]byte, error)
}

// Keyer is a format whose own methods do not make a [KeyForm].
type Keyer interface{ KeyForm() KeyForm }

// Changes is a format whose values can say what has happened to a row of a database.
type Changes interface {
	// DecodesTombstones reports whether Decode makes a value of nil.
	DecodesTombstones() bool
	// Change reads a value for a table.
	Change(at codec.Place, data []byte) (Change, error)
	// DecodeRow reads a [Change]'s Row.
	DecodeRow(row []byte, target any) error
}

// ErrDeleted is what [Changes] decode a deletion to, where the target has no way to tell it.
var ErrDeleted = errors.New("the value says that its row was deleted; to handle those, take the row by pointer or as a connect.Change")

// Change is what a record does to a table.
type Change struct {
	// Row is nil for a deletion.
	Row []byte
	// Complete, unless nil, returns Row with the columns that it lacks taken from the previous one.
	Complete func(previous []byte) []byte
	// Truncates is set if all rows are deleted.
	Truncates bool
	// Position is in the database's log, or 0.
	Position uint64
}
