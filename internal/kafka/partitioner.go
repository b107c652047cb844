package kafka

import (
	"encoding/binary"
	"hash/crc32"
	"hash/fnv"
	"math"
)

// Partitioner is a way in which producers choose a key's partition.
type Partitioner struct {
	Name string
	Of   func(key []byte, partitions int32) int32
}

// Partitioners are the defaults of the Java client, of librdkafka and of Sarama.
var Partitioners = []Partitioner{
	{"murmur2", PartitionOf},
	{"crc32", func(key []byte, partitions int32) int32 { return int32(crc32.ChecksumIEEE(key) % uint32(partitions)) }},
	{"fnv1a", func(key []byte, partitions int32) int32 {
		h := fnv.New32a()
		_, _ = h.Write(key)
		signed := int32(h.Sum32()) % partitions
		return max(signed, -signed)
	}},
}

// PartitionOf returns the partition that Java clients choose for a key: by its MurmurHash2.
func PartitionOf(key []byte, partitions int32) int32 {
	const seed, m = 0x9747b28c, 0x5bd1e995
	h := seed ^ uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		k := binary.LittleEndian.Uint32(key) * m
		h = h*m ^ (k^k>>24)*m
	}
	if len(key) > 0 {
		for i, b := range key {
			h ^= uint32(b) << (8 * i)
		}
		h *= m
	}
	h = (h ^ h>>13) * m
	return int32((h^h>>15)&math.MaxInt32) % partitions
}
