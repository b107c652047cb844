package main

import (
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// header is a flag's NAME=VALUE.
type header kgo.RecordHeader

func (h *header) UnmarshalText(text []byte) error {
	key, value, ok := strings.Cut(string(text), "=")
	if !ok || key == "" {
		return fmt.Errorf("%q is not NAME=VALUE", text)
	}
	*h = header{Key: key, Value: []byte(value)}
	return nil
}

// headers joins the flags --type and --header.
func headers(eventType string, others []header) (all []kgo.RecordHeader) {
	if eventType != "" {
		all = append(all, kgo.RecordHeader{Key: "event-type", Value: []byte(eventType)})
	}
	for _, h := range others {
		all = append(all, kgo.RecordHeader(h))
	}
	return all
}
