package record

// LeaderEpoch counts a partition's leaders. It is one more than Kafka's number, so that zero is
// unknown, and lower than any other.
type LeaderEpoch int32

// LeaderEpochOf takes Kafka's number, which is negative if unknown.
func LeaderEpochOf(number int32) LeaderEpoch { return LeaderEpoch(max(number, -1) + 1) }

// Number is the epoch as Kafka has it.
func (e LeaderEpoch) Number() int32 { return int32(e) - 1 }
