package changelog

import (
	"maps"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/topology"
)

type table map[string]string

func (t table) Load(key, _ string, value []byte) error {
	t[key] = string(value)
	return nil
}

func TestEntriesAreTheLatestValuesAndTakeNoRoomForDeletedOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 50 {
		var entries Entries
		want, got := table{}, table{}
		for i := range 500 {
			key := strconv.Itoa(random.IntN(40))
			r := &record.Record{Key: Key{Store: "s", Record: key}.Bytes()}
			if delete(want, key); random.IntN(2) == 0 {
				r.Value, want[key] = []byte(strconv.Itoa(i)), strconv.Itoa(i)
			}
			if entries.apply(r); entries.Len() != len(want) || len(entries.all) > 2*len(want) {
				t.Fatalf("%d entries in %d places, want %d", entries.Len(), len(entries.all), len(want))
			}
		}
		_, err := entries.State(&topology.Listener{Stores: []*topology.Store{{Name: "s", NewTable: func() topology.Table { return got }}}})
		if err != nil || !maps.Equal(got, want) {
			t.Fatalf("got %v, %v, want %v", got, err, want)
		}
	}
}
