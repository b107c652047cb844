package franz

import (
	"bytes"
	"sync"

	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
)

// smallBlocks compresses with lz4 in blocks of 64 KiB, as the Java client does. The library's own have 4 MiB,
// and for each batch the writer, the broker and every reader take buffers of that size.
type smallBlocks struct{}

var lz4Writers = sync.Pool{New: func() any {
	w := lz4.NewWriter(nil)
	// It refuses only sizes that the format lacks.
	_ = w.Apply(lz4.BlockSizeOption(lz4.Block64Kb))
	return w
}}

// Compress is the library's hook.
func (smallBlocks) Compress(to *bytes.Buffer, batch []byte, _ ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	w := lz4Writers.Get().(*lz4.Writer)
	defer lz4Writers.Put(w)
	w.Reset(to)
	if _, err := w.Write(batch); err != nil || w.Close() != nil {
		return nil, kgo.CodecError
	}
	return to.Bytes(), kgo.CodecLz4
}
