package kafkatest

import (
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

var atomicCases = map[string]func(*fixture){"stores nothing once it has a successor": storesNothingOnceItHasASuccessor}

func storesNothingOnceItHasASuccessor(f *fixture) {
	out := f.topic("out", 1)
	takeOver := func() kafka.AtomicProducer {
		p, err := f.client.NewAtomicProducer(f.patient(), f.config(), f.k.Name("replay"), kafka.ProducerOptions{Topics: []*record.Topic{out}, Timeout: time.Minute})
		f.check(err)
		f.Cleanup(p.Close)
		return p
	}
	first := takeOver()
	f.check(first.Send(f.patient(), outs(out, 0, 2)))
	second := takeOver()
	want(f, "the former holder failed", first.Send(f.patient(), outs(out, 7, 1)) != nil, true)
	f.check(second.Send(f.patient(), outs(out, 2, 1)))
	want(f, "values", valuesOf(f.k.Read("out")), valuesOf(numbered(0, 3)))
}
