package changelog

import "testing"

// Changelogs written by released versions must stay readable.
func TestVersion1KeysStayReadable(t *testing.T) {
	for encoded, want := range map[string]Key{
		"1/goods/7:truck-7/g-118": {"goods", "truck-7", "g-118"},
		"1/count/0:/":             {"count", "", ""},
		"1/m/4:a/1:/x/y":          {"m", "a/1:", "x/y"},
	} {
		if got, err := ParseKey(encoded); err != nil || got != want || string(want.Bytes()) != encoded {
			t.Errorf("%q: got %+v, %v", encoded, got, err)
		}
	}
}

func FuzzParseKey(f *testing.F) {
	for _, seed := range []string{"1/goods/7:truck-7/g", "1/a/9:short/", "1/a/-1:/", "1/a/+1:k/", "2/a/1:k/", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		// Two spellings of one key would escape compaction and deletion.
		if key, err := ParseKey(s); err == nil && string(key.Bytes()) != s {
			t.Fatalf("%q is read as %q", s, key.Bytes())
		}
		want := Key{"store", s, s}
		if got, err := ParseKey(string(want.Bytes())); err != nil || got != want {
			t.Fatalf("%+v comes back as %+v, %v", want, got, err)
		}
	})
}
