package demo

import (
	"testing"
)

func TestVerdictCountsRepeatsAndIgnoresTheOrder(t *testing.T) {
	for found, exact := range map[string]bool{"aab": true, "baa": true, "ab": false, "aaab": false, "abb": false, "aac": false, "": false} {
		if err := compare(t.Logf, "letters", []byte("aab"), []byte(found)); (err == nil) != exact {
			t.Errorf("%q for aab gave %v", found, err)
		}
	}
}
