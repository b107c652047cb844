package spring

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/fx"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/listener"
)

func TestStringKeysLandOnTheSamePartitions(t *testing.T) {
	keys := []string{"a", "ab", "abc", "abcd", " ", "Zürich", "注文", "ключ", "🚚", "é", "e\u0301", strings.Repeat("ÿ", 999)}
	for i := range 50 {
		keys = append(keys, fmt.Sprint("顧客-", i))
	}
	comparePartitions(t, "String", codec.Text, keys)
}

func TestLongKeysLandOnTheSamePartitions(t *testing.T) {
	keys := []int64{0, -1, math.MinInt64, math.MaxInt64}
	for i := range 50 {
		keys = append(keys, 1<<i)
	}
	comparePartitions(t, "Long", codec.BigEndian, keys)
}

func comparePartitions[K comparable](t *testing.T, class string, format codec.Format, keys []K) {
	k := newKafka(t, 7, "from-spring", "from-go")
	spring := startSpring(t, k, "Keys", "spring.kafka.producer.key-serializer=org.apache.kafka.common.serialization."+class+"Serializer")
	var producer listener.Producer[string]
	startHeadwater(t, k, listener.Produces[string]("from-go", listener.KeyFormat(format)), fx.Populate(&producer))
	args := []string{class}
	for _, key := range keys {
		args = append(args, fmt.Sprint(key))
		must(t, producer.SendKeyed(t.Context(), key, fmt.Sprint(key)))
	}
	spring.act(args...)

	places := func(topic string) map[string]string {
		places := map[string]string{}
		for _, r := range k.ReadAtLeast(topic, len(keys)) {
			places[string(r.Value)] = fmt.Sprintf("%x on %d", r.Key, r.Partition)
		}
		return places
	}
	if diff := cmp.Diff(places("from-spring"), places("from-go")); diff != "" {
		t.Errorf("-Spring +Headwater:\n%s", diff)
	}
}
