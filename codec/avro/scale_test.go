package avro_test

import (
	"math/big"
	"strings"
	"testing"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/codec/avro"
)

func TestADecimalIsNotRoundedToItsScale(t *testing.T) {
	const price = `{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}`
	for schema, wrap := range map[string]func(*big.Rat) any{
		price:                                    func(r *big.Rat) any { return r },
		`{"type":"array","items":` + price + `}`: func(r *big.Rat) any { return []*big.Rat{r} },
		`{"type":"record","name":"R","fields":[{"name":"P","type":["null",` + price + `]}]}`: func(r *big.Rat) any { return struct{ P *big.Rat }{r} },
		`{"type":"record","name":"R","fields":[{"name":"p","type":` + price + `}]}`:          func(r *big.Rat) any { return map[string]any{"p": r} },
	} {
		format := avro.Format(schema)
		if _, err := format.Encode(codec.Place{}, wrap(big.NewRat(101, 100))); err != nil {
			t.Errorf("1.01 as %s: %v", schema, err)
		}
		if _, err := format.Encode(codec.Place{}, wrap(big.NewRat(1005, 1000))); err == nil || !strings.Contains(err.Error(), "1.005 does not fit a scale of 2") {
			t.Errorf("1.005 as %s: %v", schema, err)
		}
	}
}
