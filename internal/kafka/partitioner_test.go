package kafka

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestPartitionOfAgreesWithAnotherClient(t *testing.T) {
	other := kgo.StickyKeyPartitioner(nil).ForTopic("")
	for i := range 2000 {
		key := fmt.Append(bytes.Repeat([]byte{byte(i)}, i%9), i)
		if got, want := PartitionOf(key, 24), other.Partition(&kgo.Record{Key: key}, 24); int(got) != want {
			t.Fatalf("key %q: got %d, want %d", key, got, want)
		}
	}
}
