//go:build cgo

package confluent

import (
	"testing"

	"github.com/headwater/headwater/internal/kafka/kafkatest"
	"github.com/headwater/headwater/internal/testkit/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestConformance(t *testing.T) { kafkatest.Run(t, Client{}) }

func BenchmarkRead(b *testing.B) { kafkatest.BenchmarkRead(b, Client{}) }
