package influx

import (
	"strings"
	"testing"
)

func TestAddressIsTakenAsPeopleTypeIt(t *testing.T) {
	for text, want := range map[string]string{
		"localhost":               "http://localhost:8086/write",
		"db:9999":                 "http://db:9999/write",
		"[::1]":                   "http://[::1]:8086/write",
		"HTTP://db:8086/":         "http://db:8086/write",
		"https://db.test/influx/": "https://db.test/influx/write",
	} {
		var a Address
		if err := a.UnmarshalText([]byte(text)); err != nil || a.url.JoinPath("write").String() != want {
			t.Errorf("%s: got %v, %v", text, a.url, err)
		}
	}
}

func TestBadAddressIsRefusedWithoutRepeatingItsPassword(t *testing.T) {
	for _, text := range []string{"udp://me:hush@db", "http://db?u=me&p=hush", "http://me:hush@db:port", "http://me:12/hush@db", "http://me:hush%@db", "http://"} {
		if err := new(Address).UnmarshalText([]byte(text)); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
