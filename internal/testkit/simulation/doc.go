// Package simulation holds the engine to its guarantees through seeded histories of faults. Replicas
// of the real engine, on franz-go, and the embedded broker run inside testing/synctest, where a
// minute of timeouts takes no time.
//
// Its tests need the build tag synctests, under which franz-go's locks let that clock move:
//
//	go test -tags synctests ./internal/testkit/simulation -histories 1000 -seed 1
//
// A seed fixes the records and the faults. Go's scheduler still varies, so repeat a failure with -count.
package simulation
