package deadletter

import (
	"encoding/binary"
	"math/big"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
)

const (
	attemptsHeader = "retry_topic-attempts"
	dueHeader      = "retry_topic-backoff-timestamp"
	firstHeader    = "retry_topic-original-timestamp"
)

// Attempt says which attempt a record in a retry topic is there for. The one on
// the main topic was the first.
func Attempt(r *record.Record) int {
	if value := r.Header(attemptsHeader); len(value) == 4 {
		return max(2, int(int32(binary.BigEndian.Uint32(value))))
	}
	return 2
}

// Due returns when a record in a retry topic may be handled.
func Due(r *record.Record) time.Time {
	return time.UnixMilli(new(big.Int).SetBytes(r.Header(dueHeader)).Int64())
}

// Retry returns the record for a retry topic, after that attempt has failed.
func Retry(r *record.Record, topic *record.Topic, group string, failed *failure.Error, attempt int, due time.Time) *record.Out {
	headers := without(r.Headers, retryPrefix+"exception-", retryPrefix+"key-exception-", attemptsHeader, dueHeader)
	if attempt == 1 {
		// What it may carry from an earlier round is replaced.
		headers = slices.Concat(without(headers, retryPrefix+"original-", firstHeader), originHeaders(retryPrefix, r, group),
			[]record.Header{{Name: firstHeader, Value: javaMillis(r.Timestamp)}})
	}
	return copyTo(topic, r, slices.Concat(headers, causeHeaders(retryPrefix, failed), []record.Header{
		{Name: attemptsHeader, Value: binary.BigEndian.AppendUint32(nil, uint32(attempt+1))},
		{Name: dueHeader, Value: javaMillis(due)},
	}))
}

// javaMillis is BigInteger.toByteArray, which leaves room for the sign.
func javaMillis(t time.Time) []byte {
	n := big.NewInt(max(0, t.UnixMilli()))
	return n.FillBytes(make([]byte, n.BitLen()/8+1))
}
