package deadletter

import (
	"bytes"
	"slices"
	"strings"

	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/record"
)

// WithoutControl returns the headers less those which a handler has copied from its records, and
// which only steered those through a replay or a retry topic. Downstream they would have a record
// skipped, or misdated, or blamed on another.
func WithoutControl(headers []record.Header, from []*record.Record, retried bool) []record.Header {
	copied := func(h record.Header) bool {
		control := h.Name == ForGroupHeader || h.Name == FirstTimestampHeader || h.Name == StateHeader || h.Name == order.Header || strings.HasPrefix(h.Name, "retry_topic-") ||
			retried && (h.Name == GroupHeader || strings.HasPrefix(h.Name, retryPrefix+"original-") || strings.HasPrefix(h.Name, retryPrefix+"exception-"))
		return control && slices.ContainsFunc(from, func(r *record.Record) bool {
			return slices.ContainsFunc(r.Headers, func(own record.Header) bool { return own.Name == h.Name && bytes.Equal(own.Value, h.Value) })
		})
	}
	if slices.ContainsFunc(headers, copied) {
		return slices.DeleteFunc(slices.Clone(headers), copied)
	}
	return headers
}
