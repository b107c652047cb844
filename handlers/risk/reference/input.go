package reference

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/headwater/headwater/handlers/risk"
)

// Record is one of an input topic.
type Record struct {
	Topic      string
	Partition  int32
	Time       time.Time
	Key, Value []byte
}

// Shape says how much input there is, and how it is spread.
type Shape struct {
	Seed             uint64
	Cards, Merchants int
	// PaymentPartitions is at least 4. The first is far busier than the rest, the second ends early, and the last is empty.
	PaymentPartitions, CardPartitions int32
}

// Input is all that has been made up so far. Each part must begin no earlier than the last has ended.
type Input struct {
	Shape
	random *rand.Rand
	// payments are in the order of their offsets, and changes in that of their times.
	payments []payment
	changes  []change
	limits   map[string]int64
	// second is when the second partition ends.
	second time.Time
}

type payment struct {
	risk.Payment
	at        time.Time
	partition int32
}

// change has a limit of 0 for a deletion.
type change struct {
	card  string
	at    time.Time
	limit int64
}

// New returns an empty input.
func New(s Shape) *Input {
	return &Input{Shape: s, random: rand.New(rand.NewPCG(s.Seed, 0)), limits: map[string]int64{}}
}

// Payments counts them, repeats included.
func (in *Input) Payments() int { return len(in.payments) }

// Add makes up n payments from one time until before another, and changes of the cards among them. They
// come in the order of their times. In a long span those are whole seconds, so that many are equal, or exactly a period apart.
func (in *Input) Add(from, to time.Time, n int) (records []Record) {
	grain, span := time.Millisecond, to.Sub(from)
	if span > time.Hour {
		grain = time.Second
	}
	if from = from.Add(grain - 1).Truncate(grain); len(in.payments) == 0 {
		in.second = from.Add(span / 5)
		for card := range in.Cards * 9 / 10 {
			records = append(records, in.change("k-"+strconv.Itoa(card), from)...)
		}
	}
	at := from
	for i := range n {
		if in.random.IntN(4) > 0 {
			at = from.Add((to.Sub(from) / time.Duration(n) * time.Duration(i)).Truncate(grain))
		}
		p := in.pay(at)
		if in.random.IntN(25) == 0 {
			records = append(records, in.change(p.Card, at)...)
		}
		value, _ := json.Marshal(p.Payment)
		in.payments, records = append(in.payments, p), append(records, Record{risk.PaymentsTopic, p.partition, at, []byte(p.ID), value})
	}
	return records
}

func (in *Input) pay(at time.Time) payment {
	n := len(in.payments)
	if n > 0 && in.random.IntN(20) == 0 {
		// A repeat, soon or perhaps more than a day later.
		if p := in.payments[n-1-in.random.IntN(1+(n-1)>>(8*in.random.IntN(2)))]; p.partition != 1 || at.Before(in.second) {
			p.at = at
			return p
		}
	}
	p := payment{at: at, Payment: risk.Payment{
		ID: "p-" + strconv.Itoa(n), Card: "k-" + strconv.Itoa(in.random.IntN(in.Cards)), Merchant: "m-" + strconv.Itoa(in.random.IntN(1+in.random.IntN(in.Merchants))),
		Amount: 100 * (1 + in.random.Int64N(400)),
	}}
	if n > 0 && in.random.IntN(5) < 3 {
		p.Card = in.payments[n-1-in.random.IntN(min(n, 3))].Card
	}
	if p.partition = in.random.Int32N(in.PaymentPartitions - 1); in.random.IntN(3) > 0 || p.partition == 1 && !at.Before(in.second) {
		p.partition = 0
	}
	return p
}

// change writes as Debezium does, with the JSON converter's wrapper for some cards.
func (in *Input) change(card string, at time.Time) []Record {
	number, _ := strconv.Atoi(card[len("k-"):])
	wrap := func(schema, payload string) []byte {
		if number%2 == 0 {
			return []byte(payload)
		}
		return fmt.Appendf(nil, `{"schema":{"type":"struct","fields":[%s]},"payload":%s}`, schema, payload)
	}
	const idField, row = `{"field":"id","type":"string"}`, `"type":"struct","optional":true,"fields":[{"field":"id","type":"string"},{"field":"limit","type":"int64"}]`
	event := func(op, before, after string) Record {
		return Record{risk.CardsTopic, int32(number) % in.CardPartitions, at, wrap(idField, fmt.Sprintf(`{"id":%q}`, card)),
			wrap(`{"field":"before",`+row+`},{"field":"after",`+row+`},{"field":"source","type":"struct","fields":[{"field":"table","type":"string"}]},{"field":"op","type":"string"},{"field":"ts_ms","type":"int64"}`,
				fmt.Sprintf(`{"before":%s,"after":%s,"source":{"table":"cards"},"op":%q,"ts_ms":%d}`, before, after, op, at.UnixMilli()))}
	}
	rowOf := func(limit int64) string { return fmt.Sprintf(`{"id":%q,"limit":%d}`, card, limit) }
	old, limit := in.limits[card], 100*(200+in.random.Int64N(400))
	if old > 0 && in.random.IntN(6) == 0 {
		limit = 0
	}
	in.limits[card], in.changes = limit, append(in.changes, change{card, at, limit})
	switch {
	case old == 0:
		return []Record{event("c", "null", rowOf(limit))}
	case limit > 0:
		return []Record{event("u", rowOf(old), rowOf(limit))}
	}
	deletion := event("d", rowOf(old), "null")
	return []Record{deletion, {deletion.Topic, deletion.Partition, at, deletion.Key, nil}}
}
