// Package demo owns `kongo demo`: it scales, kills and restarts real replicas
// under load, shows what the cluster sees meanwhile, and ends by checking
// their output against the reference pass.
//
// story.go is the script. Everything runs on the caller's goroutine, and the
// replicas are watched only from outside, through Kafka.
package demo
