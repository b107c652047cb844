package comparison_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/headwater/headwater/internal/ops/comparison"
	"github.com/headwater/headwater/internal/ops/letters"
	"github.com/headwater/headwater/internal/record"
)

// topics is a cluster with one partition in each, and no group. A record's key is its offset.
type topics struct {
	comparison.Cluster
	values map[string][]string
}

func (c topics) StableSpans(_ context.Context, topic string) (letters.Spans, error) {
	return letters.Spans{0: {High: int64(len(c.values[topic]))}}, nil
}

func (c topics) Read(_ context.Context, topic string, spans letters.Spans, visit func(*record.Record) error) (err error) {
	for at := spans[0].Low; at < spans[0].High && err == nil; at++ {
		err = visit(&record.Record{Offset: at, Key: fmt.Append(nil, at), Value: []byte(c.values[topic][at])})
	}
	return err
}

func TestAComparisonSaysWhereItsBoundsHaveCutItShort(t *testing.T) {
	cluster := topics{values: map[string][]string{
		"__shadow.v2.__start": {`{"version":1,"outputs":{"out":{"0":{}}}}`},
		"out":                 {"0", "1", "2", "3"},
		"__shadow.v2.out":     {"0", "7", "8", "9"},
	}}
	for want, options := range map[string]comparison.Options{
		"1 3 0 0 skipped=false unpaired=false": {MaxOffsets: 8, MaxKept: 3},
		"0 0 0 0 skipped=true unpaired=false":  {MaxOffsets: 7, MaxKept: 3},
		"1 2 1 1 skipped=false unpaired=true":  {MaxKept: 2},
	} {
		options.Decode = func(_ string, r *record.Record) (key, value []byte, _ error) { return r.Key, r.Value, nil }
		results, err := comparison.Shadow{Name: "v2", Topics: []string{"out"}}.Compare(t.Context(), cluster, options)
		if err != nil {
			t.Fatal(err)
		}
		r := results[0]
		if got := fmt.Sprintf("%d %d %d %d skipped=%t unpaired=%t", r.Same, r.Different, r.Missing, r.Extra, r.Skipped, r.Unpaired); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
