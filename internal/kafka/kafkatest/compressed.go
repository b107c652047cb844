package kafkatest

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/kafka"
)

// A reader that has decompressed a whole fetch delivers all of it, although the broker has deleted it since.
func decompressesLittleAhead(f *fixture) {
	const size, n, bound = 900_000, 150, 48 << 20
	value := make([]byte, size)
	for name, codec := range map[string]kgo.CompressionCodec{
		"gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	} {
		f.k.CreateTopic(name, 1)
		client := f.k.NewClient(kgo.ProducerBatchCompression(codec), kgo.DefaultProduceTopic(f.k.Name(name)))
		for range n {
			f.check(client.ProduceSync(f.patient(), &kgo.Record{Value: value}).FirstErr())
		}
		// These are the sizes for a distant broker.
		config, tp := f.config(), f.partition(name, 0)
		config.FetchSizes = kafka.FetchSizes{Total: 4 << 20, Partition: 1 << 20}
		r, err := f.client.NewReader(config, f.k.Name("g"), tp.Topic)
		f.check(err)
		r.Start(tp, 0)
		delivered := 0
		for next, ctx := int64(0), f.patient(); next < n && ctx.Err() == nil; {
			batches, err := r.Poll(ctx, 1)
			f.check(err)
			for _, b := range batches {
				if next == 0 {
					f.deleteBefore(name, n-1)
				}
				delivered, next = delivered+len(b.Records), b.Next
			}
		}
		if f.check(r.Close()); delivered == 0 || delivered*size > bound {
			f.Errorf("%s: the reader held %d MiB", name, delivered*size>>20)
		}
	}
}
