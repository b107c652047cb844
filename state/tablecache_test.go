package state

import (
	"slices"
	"testing"

	"github.com/goccy/go-json"
)

func TestARowIsDecodedOnceAndEachLookUpGetsItsOwnCopy(t *testing.T) {
	rows, decoded := newRowCache[[]int](), 0
	decode := func(data []byte) (value []int, err error) {
		decoded++
		err = json.Unmarshal(data, &value)
		return value, err
	}
	data := []byte("[1,2]")
	for range 3 {
		got, _ := rows.get(data, decode)
		if !slices.Equal(got, []int{1, 2}) || decoded != 1 {
			t.Fatalf("got %v after decoding %d times", got, decoded)
		}
		got[0] = 9
	}
	data[1] = '7'
	if got, _ := rows.get(data, decode); !slices.Equal(got, []int{7, 2}) {
		t.Errorf("a row that has changed is %v", got)
	}
}
