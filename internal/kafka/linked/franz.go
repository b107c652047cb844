//go:build !cgo || franz

package linked

import (
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/franz"
)

// Client is the build's client.
var Client kafka.Client = franz.Client{}
