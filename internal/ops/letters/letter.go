package letters

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/headwater/headwater/internal/process/deadletter"
	"github.com/headwater/headwater/internal/record"
)

// ID is a letter's place in its dead-letter topic, written PARTITION:OFFSET.
type ID struct {
	Partition int32
	Offset    int64
}

func (id ID) String() string { return fmt.Sprintf("%d:%d", id.Partition, id.Offset) }

// MarshalText is String.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads what String writes.
func (id *ID) UnmarshalText(text []byte) error {
	before, after, _ := strings.Cut(string(text), ":")
	partition, partitionErr := strconv.ParseUint(before, 10, 31)
	offset, offsetErr := strconv.ParseUint(after, 10, 62)
	if partitionErr != nil || offsetErr != nil {
		return fmt.Errorf("%q is not a dead letter's id: want PARTITION:OFFSET, such as 3:17", text)
	}
	*id = ID{int32(partition), int64(offset)}
	return nil
}

// Letter is one dead letter.
type Letter struct {
	ID     ID
	Record *record.Record
	// Failure has names as they are on the cluster.
	Failure deadletter.Letter
	// Topic and Group are those of Failure, without the prefix.
	Topic, Group string
	// Replayed and Dismissed are when that happened, or zero. At most one is set.
	Replayed, Dismissed time.Time
}

// Time is when the record failed, in UTC, held to the years that RFC 3339 can write.
func (l Letter) Time() time.Time {
	const endOf9999 = 253402300799999
	return time.UnixMilli(min(max(l.Record.Timestamp.UnixMilli(), 0), endOf9999)).UTC()
}

// failureHeaders start the names of those that failing, and an earlier replay, added.
var failureHeaders = []string{
	"kafka_dlt-", "kafka_original-", "kafka_exception-", "kafka_key-exception-", "retry_topic-", deadletter.ForGroupHeader, replayOfHeader, copyHeader,
}

// OwnHeaders returns those that the record's producer gave it.
func (l Letter) OwnHeaders() []record.Header {
	return slices.DeleteFunc(slices.Clone(l.Record.Headers), func(h record.Header) bool {
		return slices.ContainsFunc(failureHeaders, func(prefix string) bool { return strings.HasPrefix(h.Name, prefix) })
	})
}

// Stack returns the failure's stack trace, or "".
func (l Letter) Stack() string {
	for _, h := range slices.Backward(l.Record.Headers) {
		if strings.HasPrefix(h.Name, "kafka_") && strings.HasSuffix(h.Name, "exception-stacktrace") {
			return string(h.Value)
		}
	}
	return ""
}
