package codec_test

import (
	"testing"

	"github.com/headwater/headwater/codec"
)

func TestAJSONKeyIsEscapedAsInJava(t *testing.T) {
	key := map[string]string{"firm": "Aho & <Sons>\u2028\x1f\n\\u0026"}
	const want = `{"firm":"Aho & <Sons>` + "\u2028" + `\u001F\n\\u0026"}`
	for _, format := range []codec.Format{codec.JSON, codec.Default} {
		if got, err := format.Encode(codec.Place{Key: true}, key); string(got) != want {
			t.Errorf("%T wrote %s, %v", format, got, err)
		}
	}
}
