package ledger

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"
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
const (
	version1 = "hw1:"
	// maxListBytes leaves room for the prefix, the other fields and base64.
	maxListBytes = 3000
)

// encode expects unfinished to be empty or to start with offset.
func encode(offset, end int64, unfinished []int64) string {
	b := binary.AppendUvarint(make([]byte, 0, 24+2*len(unfinished)), uint64(offset))
	b = binary.AppendUvarint(b, uint64(end-offset))
	for i := 1; i < len(unfinished); i++ {
		b = binary.AppendUvarint(b, uint64(unfinished[i]-unfinished[i-1]))
	}
	b = binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
	return version1 + base64.RawStdEncoding.EncodeToString(b)
}

func decode(offset int64, metadata string) (unfinished []int64, end int64, ok bool) {
	text, ok := strings.CutPrefix(metadata, version1)
	if !ok || offset < 0 || len(metadata) > MaxMetadataBytes {
		return nil, 0, false
	}
	b, err := base64.RawStdEncoding.DecodeString(text)
	if err != nil || len(b) < crc32.Size {
		return nil, 0, false
	}
	b, sum := b[:len(b)-crc32.Size], b[len(b)-crc32.Size:]
	if crc32.ChecksumIEEE(b) != binary.BigEndian.Uint32(sum) {
		return nil, 0, false
	}
	return decodeFields(offset, b)
}

func decodeFields(offset int64, b []byte) (unfinished []int64, end int64, ok bool) {
	next := func(limit int64) (int64, bool) {
		v, n := binary.Uvarint(b)
		if n <= 0 || v > uint64(limit) {
			return 0, false
		}
		b = b[n:]
		return int64(v), true
	}
	if written, ok := next(math.MaxInt64); !ok || written != offset {
		return nil, 0, false
	}
	span, ok := next(math.MaxInt64 - offset)
	if !ok || len(b) > maxListBytes {
		return nil, 0, false
	}
	end = offset + span
	if span == 0 {
		return nil, end, len(b) == 0
	}
	unfinished = []int64{offset}
	for at := offset; len(b) > 0; {
		delta, ok := next(end - 1 - at)
		if !ok || delta == 0 {
			return nil, 0, false
		}
		at += delta
		unfinished = append(unfinished, at)
	}
	return unfinished, end, true
}

func uvarintLen(v int64) int { return (bits.Len64(uint64(v)|1) + 6) / 7 }
