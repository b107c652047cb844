//go:build cgo

package confluent

import (
	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"go.uber.org/zap"
)

// forwardLogs routes the logs of the client made from properties to zap. Call
// stop once that client is closed, or could not be made. Timeouts, if it has room,
// hears that a request has timed out.
func forwardLogs(log *zap.Logger, properties rdkafka.ConfigMap, timeouts chan<- struct{}) (stop func()) {
	events, done := make(chan rdkafka.LogEvent, 64), make(chan struct{})
	properties["go.logs.channel.enable"] = true
	properties["go.logs.channel"] = events
	go func() {
		defer close(done)
		for e := range events {
			const syslogWarning = 4
			level := zap.InfoLevel
			switch {
			// Passed-through properties go to all clients, whichever they suit.
			// Connection failures come again as notices, and a transaction's as errors.
			case e.Tag == "CONFWARN", e.Tag == "FAIL", e.Tag == "TXNERR":
				level = zap.DebugLevel
			case e.Level <= syslogWarning:
				level = zap.WarnLevel
			}
			log.Log(level, "librdkafka: "+e.Tag, zap.String("client", e.Name), zap.String("detail", e.Message))
			if e.Tag == "REQTMOUT" {
				select {
				case timeouts <- struct{}{}:
				default:
				}
			}
		}
	}()
	return func() {
		close(events)
		<-done
	}
}

// logNotice logs an error from which the client recovers by itself.
func logNotice(log *zap.Logger, err rdkafka.Error) {
	level := zap.WarnLevel
	if err.Code() == rdkafka.ErrAllBrokersDown {
		// It repeats with every attempt, and names no cause.
		level = zap.DebugLevel
	}
	log.Log(level, "kafka client notice", zap.String("code", err.Code().String()), zap.Error(err))
}
