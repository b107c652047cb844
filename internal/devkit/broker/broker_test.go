package broker

import (
	"strings"
	"testing"
)

func TestAnAddressThatClientsCouldNotUseIsRefused(t *testing.T) {
	for listen, want := range map[string]string{
		"9092":         "must be HOST:PORT",
		":9092":        "wildcard",
		"0.0.0.0:9092": "wildcard",
		"[::]:9092":    "wildcard",
	} {
		if err := checkAdvertisable(listen); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error is %v, want one with %q", listen, err, want)
		}
	}
}
