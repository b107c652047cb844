package ledger

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"maps"
	"math"
	"math/bits"
	"slices"
	"strings"
)

// MaxMetadataBytes is the broker's default offset.metadata.max.bytes.
const MaxMetadataBytes = 4096

// Version 1 of the metadata is "hw1:" and then, in unpadded base64:
//
//	uvarint   the commit's offset, which is unfinished unless it equals end
//	uvarint   end minus that offset
//	uvarint*  the distance from each unfinished offset to the next, below end
//	4 bytes   CRC-32 (IEEE, big-endian) of the above
//
// Version 2, "hw2:", is written only while a key is parked. Its first field is the lowest offset
// that is unfinished apart from those keys, and before that come:
//
//	uvarint   the number of keys, and for each:
//	8 bytes   its hash, big-endian
//	uvarint   the offset from which it is unfinished
//
// Either can end in a line feed, which says that the partition's changelog is not empty, or in
// a carriage return, for [Ledger.Follows]. Base64 decoders pass over both, so they harm no reader
// that does not know of them.
const (
	version1, version2 = "hw1:", "hw2:"
	changelogSuffix    = "\n"
	followsSuffix      = "\r"
	// maxListBytes leaves room for the prefix, the other fields and base64.
	maxListBytes = 3000
)

// contents are those of one commit's metadata. Unless it is empty, unfinished begins with start.
type contents struct {
	start, end         int64
	unfinished         []int64
	parked             map[uint64]int64
	changelog, follows bool
}

func (c contents) encode() string {
	version, b := version1, make([]byte, 0, 24+2*len(c.unfinished))
	if len(c.parked) > 0 {
		version, b = version2, binary.AppendUvarint(b, uint64(len(c.parked)))
		for _, key := range slices.Sorted(maps.Keys(c.parked)) {
			b = binary.AppendUvarint(binary.BigEndian.AppendUint64(b, key), uint64(c.parked[key]))
		}
	}
	b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(c.start)), uint64(c.end-c.start))
	for i := 1; i < len(c.unfinished); i++ {
		b = binary.AppendUvarint(b, uint64(c.unfinished[i]-c.unfinished[i-1]))
	}
	text := version + base64.RawStdEncoding.EncodeToString(binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b)))
	if c.changelog {
		text += changelogSuffix
	} else if c.follows {
		text += followsSuffix
	}
	return text
}

// decode refuses metadata that was not written for that offset.
func decode(offset int64, metadata string) (c contents, ok bool) {
	version := metadata[:min(len(metadata), len(version1))]
	if version != version1 && version != version2 || len(metadata) > MaxMetadataBytes {
		return c, false
	}
	b, err := base64.RawStdEncoding.DecodeString(metadata[len(version):])
	if err != nil || len(b) < crc32.Size {
		return c, false
	}
	b, sum := b[:len(b)-crc32.Size], b[len(b)-crc32.Size:]
	f := fields{b, crc32.ChecksumIEEE(b) == binary.BigEndian.Uint32(sum)}
	c.follows = strings.HasSuffix(metadata, followsSuffix)
	if c.changelog = strings.HasSuffix(metadata, changelogSuffix); version == version2 {
		c.parked = f.parked()
	}
	c.start = f.number(math.MaxInt64)
	c.end = c.start + f.number(math.MaxInt64-c.start)
	if c.end > c.start {
		c.unfinished = []int64{c.start}
	}
	f.ok = f.ok && len(f.rest)+len(c.parked)*parkedBytes <= maxListBytes
	for at := c.start; f.ok && len(f.rest) > 0; {
		delta := f.number(c.end - 1 - at)
		at, f.ok = at+delta, f.ok && delta > 0
		c.unfinished = append(c.unfinished, at)
	}
	return c, f.ok && offset == slices.Min(append(slices.Collect(maps.Values(c.parked)), c.start))
}

// fields reads metadata. ok stays set while all of it is well formed.
type fields struct {
	rest []byte
	ok   bool
}

func (f *fields) number(limit int64) int64 {
	v, n := binary.Uvarint(f.rest)
	if f.ok = f.ok && n > 0 && limit >= 0 && v <= uint64(limit); !f.ok {
		return 0
	}
	f.rest = f.rest[n:]
	return int64(v)
}

func (f *fields) parked() map[uint64]int64 {
	parked := map[uint64]int64{}
	for range f.number(MaxParked) {
		if f.ok = f.ok && len(f.rest) >= 8; f.ok {
			key := binary.BigEndian.Uint64(f.rest)
			f.rest = f.rest[8:]
			parked[key] = f.number(math.MaxInt64)
		}
	}
	return parked
}

func uvarintLen(v int64) int { return (bits.Len64(uint64(v)|1) + 6) / 7 }
