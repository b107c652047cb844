package store

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestBucketsAgreeWithAMapAndStaySmall(t *testing.T) {
	random, b, want := rand.New(rand.NewPCG(1, 2)), newBuckets(), map[string]string{}
	for step := range 100_000 {
		key := strings.Repeat("k", random.IntN(2)) + fmt.Sprint(random.IntN(1 + step/10))[1:]
		if got := b.get(key); string(got) != want[key] || b.keys != len(want) {
			t.Fatalf("step %d: key %q has %q, among %d; want %q, among %d", step, key, got, b.keys, want[key], len(want))
		}
		if want[key] = strings.Repeat(fmt.Sprint(step), random.IntN(4)*random.IntN(12)); want[key] == "" {
			delete(want, key)
		}
		b.set(key, []byte(want[key]))
	}
	bytes := 0
	for bucket := range b.each() {
		if bytes += len(bucket); len(bucket) > 20*bucketBytes {
			t.Errorf("a bucket has %d bytes", len(bucket))
		}
	}
	if bytes != b.bytes {
		t.Errorf("it counts %d bytes of %d", b.bytes, bytes)
	}
}

func TestALoopOverBucketsFindsEachKeyWhileTheyAreSplit(t *testing.T) {
	const keys = 1000
	b, found := newBuckets(), map[string]bool{}
	for i := range keys {
		b.set(fmt.Sprint(i), []byte("old value"))
	}
	for bucket := range b.each() {
		for key, value := range bucket.pairs() {
			if string(value) == "old value" && !found[string(key)] {
				found[string(key)] = true
				b.set("new "+string(key), make([]byte, 100))
			}
		}
	}
	if len(found) != keys {
		t.Errorf("it found %d of %d keys", len(found), keys)
	}
}
