// Package process decides what one turn at a lane comes to. Records, batches and timers all go
// through the same steps: route, wait for the rate limit and the breaker, call the handler,
// and then finish, retry, or leave for a retry or dead-letter topic.
//
// It owns no goroutine and no Kafka client.
package process
