//go:build cgo && !franz

package linked

import (
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/confluent"
)

// Client is the build's client.
var Client kafka.Client = confluent.Client{}
