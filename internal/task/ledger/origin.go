package ledger

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"strings"
)

// Origin says which logs a commit belongs to. A field is zero where it is unknown.
type Origin struct {
	Cluster, Topic, Changelog Fingerprint
	// ChangelogEnd is an offset that the changelog has reached with the commit's state.
	ChangelogEnd int64
	// Latest stands for the partitions that there were, if this one began at the end of its log.
	Latest Fingerprint
	// Checkpoint is the number of the one in the listener's database that has preceded the commit.
	Checkpoint int64
	// FirstWritten is the offset from which the listener has written to its database.
	FirstWritten int64
}

// Fingerprint stands for an id.
type Fingerprint uint32

// FingerprintOf is zero only for an empty id.
func FingerprintOf(id string) Fingerprint {
	if id == "" {
		return 0
	}
	// It takes three bytes as a varint.
	return Fingerprint(1 + crc32.ChecksumIEEE([]byte(id))%(1<<21-1))
}

// Differs reports whether both are known, and stand for different ids.
func (f Fingerprint) Differs(other Fingerprint) bool { return f != 0 && other != 0 && f != other }

// An origin is unsigned varints: its version and then its fields, without the zeros at the end. Each
// bit, from a byte's highest on, is one of these characters, and they follow the metadata's prefix.
// Base64 decoders pass over them, so a release that knows no origin still reads the rest.
const (
	originBits    = "\n\r"
	originVersion = 1
)

// AddTo returns a ledger's metadata with the origin, or without if the broker would refuse that.
func (o Origin) AddTo(metadata string) string {
	fields := []uint64{originVersion, uint64(o.Cluster), uint64(o.Topic), uint64(o.Changelog), uint64(o.ChangelogEnd), uint64(o.Latest), uint64(o.Checkpoint), uint64(o.FirstWritten)}
	for fields[len(fields)-1] == 0 {
		fields = fields[:len(fields)-1]
	}
	var packed []byte
	for _, field := range fields {
		packed = binary.AppendUvarint(packed, field)
	}
	size := len(metadata) + 8*len(packed)
	if size > MaxMetadataBytes {
		return metadata
	}
	text := append(make([]byte, 0, size), metadata[:len(version1)]...)
	for _, b := range packed {
		for bit := 7; bit >= 0; bit-- {
			text = append(text, originBits[b>>bit&1])
		}
	}
	return string(append(text, metadata[len(version1):]...))
}

// CutOrigin undoes [Origin.AddTo]. The origin is zero if the metadata has none that can be read.
func CutOrigin(metadata string) (_ Origin, rest string) {
	if !strings.HasPrefix(metadata, version1) && !strings.HasPrefix(metadata, version2) {
		return Origin{}, metadata
	}
	prefix, text := metadata[:len(version1)], metadata[len(version1):]
	rest = strings.TrimLeft(text, originBits)
	packed := make([]byte, (len(text)-len(rest))/8)
	for i := range 8 * len(packed) {
		packed[i/8] = packed[i/8]<<1 | byte(strings.IndexByte(originBits, text[i]))
	}
	f := fields{packed, true}
	var n [8]int64
	for i := 0; i < len(n) && len(f.rest) > 0; i++ {
		n[i] = f.number(math.MaxInt64)
	}
	if !f.ok || n[0] != originVersion {
		return Origin{}, prefix + rest
	}
	return Origin{Fingerprint(n[1]), Fingerprint(n[2]), Fingerprint(n[3]), n[4], Fingerprint(n[5]), n[6], n[7]}, prefix + rest
}
