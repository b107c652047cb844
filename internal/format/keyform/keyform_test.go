package keyform_test

import (
	"encoding/json"
	"testing"

	"github.com/headwater/headwater/internal/format/jsonvalue"
	"github.com/headwater/headwater/internal/format/keyform"
)

func FuzzEveryKeyHasAForm(f *testing.F) {
	for _, seed := range []string{"", "a", "\x00\x00\x00\x1f", "\x00\x00\x00\x00\x01\x02", `{"schema":{},"payload":1}`, `"a&\\u0026\u2028"`, "\xff\x1f"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, key []byte) {
		if form := keyform.Of(key); form.Name == "" || form.Format == "" {
			t.Fatalf("%q has the form %+v", key, form)
		}
		var back string
		written, err := jsonvalue.MarshalKey(string(key))
		if err != nil || json.Unmarshal(written, &back) != nil || back != string([]rune(string(key))) || keyform.Of(written).Name != "JSON strings" {
			t.Fatalf("%q was written as %s, %v", key, written, err)
		}
	})
}
