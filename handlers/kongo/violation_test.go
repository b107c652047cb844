package kongo

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestAListOfTagsIsSplitIntoRecordsThatKafkaAccepts(t *testing.T) {
	const kafkaLimit = 1_000_000
	for _, tc := range []struct {
		name        string
		tags        int
		padding, id string
		records     int
	}{
		{name: "no goods", tags: 0, records: 0},
		{name: "5000 tags", tags: 5000, records: 1},
		{name: "5001 tags", tags: 5001, records: 2},
		{name: "long tags", tags: 5000, padding: strings.Repeat("x", 400), records: 3},
		{name: "tags that JSON escapes", tags: 5000, padding: strings.Repeat("<", 50), records: 2},
		{name: "a long event id", tags: 5000, padding: strings.Repeat("x", 100), id: strings.Repeat("e", 600_000), records: 2},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var sorted []Tag
			for i := range tc.tags {
				sorted = append(sorted, Tag(fmt.Sprintf("%05d%s", i, tc.padding)))
			}
			v := Violation{Event: tc.id, Goods: slices.Clone(sorted)}
			slices.Reverse(v.Goods)

			var got []Tag
			records := slices.Collect(v.records())
			for _, record := range records {
				value, err := json.Marshal(record)
				if err != nil || len(value) > kafkaLimit || len(record.Goods) > 5000 {
					t.Errorf("a record has %d tags in %d bytes, error %v", len(record.Goods), len(value), err)
				}
				got = append(got, record.Goods...)
			}
			if len(records) != tc.records || !slices.Equal(got, sorted) {
				t.Errorf("%d records with %d tags, want %d with all %d in order", len(records), len(got), tc.records, tc.tags)
			}
		})
	}
}
