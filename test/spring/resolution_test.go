package spring

import (
	"encoding/hex"
	"flag"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/headwater/headwater/internal/format/avrowire"
	"github.com/headwater/headwater/internal/format/registry"
)

var (
	pairs = flag.Int("pairs", 1000, "how many pairs of Avro schemas to resolve")
	seed  = flag.Uint64("seed", 1, "the seed of those schemas")
)

func TestAvroResolutionAgreesWithJava(t *testing.T) {
	spring := startSpring(t, newKafka(t, 1), "Resolution")
	e := &evolver{Rand: rand.New(rand.NewPCG(*seed, 0))}
	var args []string
	var refusals []error
	for i := range *pairs {
		e.sloppy = i%4 == 0
		pair := e.record(2)
		data := pair.value(nil)
		writer, err := avrowire.Parse(registry.Schema{Text: pair.writer})
		must(t, err)
		reader, err := avrowire.Parse(registry.Schema{Text: pair.reader})
		must(t, err)
		ours, err := avrowire.Resolve(writer, reader).Apply(data)
		args, refusals = append(args, pair.writer, pair.reader, pair.faithful, hex.EncodeToString(data), hex.EncodeToString(ours)), append(refusals, err)
	}
	spring.act(args...)

	notes, outcomes := spring.notes(), map[string]int{}
	for i, err := range refusals {
		written, kept, ours := notes[3*i], notes[3*i+1], notes[3*i+2]
		switch javaRefuses := strings.HasPrefix(written, "refused"); {
		case err == nil && !javaRefuses && ours == written && args[5*i+1] != args[5*i+2]:
			outcomes["converted"]++
		case err == nil && !javaRefuses && ours == written:
			outcomes["read alike"]++
		case err != nil && javaRefuses:
			outcomes["refused by both"]++
		case err != nil && kept != written:
			outcomes["refused, as the value would change"]++
		default:
			t.Errorf("pair %d: %s\nJava: %s\n  Go: %s, %v", i, strings.Join(args[5*i:5*i+4], "\n"), written, ours, err)
		}
	}
	if t.Log(outcomes); len(outcomes) < 4 {
		t.Error("the pairs do not cover every outcome")
	}
}
