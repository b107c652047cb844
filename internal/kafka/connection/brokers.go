package connection

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Brokers are bootstrap addresses, each HOST:PORT.
type Brokers []string

// Decode reads the list as people type and paste it.
func (b *Brokers) Decode(text string) error {
	for i, address := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }) {
		// Listener addresses are often pasted with their protocol.
		if protocol, rest, ok := strings.Cut(address, "://"); ok {
			if address = rest; !strings.EqualFold(protocol, "plaintext") {
				return fmt.Errorf("entry %d: want HOST:PORT with no protocol; the TLS and SASL settings choose that", i+1)
			}
		}
		if !strings.Contains(address, ":") {
			address += ":9092"
		}
		host, port, err := net.SplitHostPort(address)
		if n, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || n == 0 || host == "" || strings.ContainsAny(host, `/@"'[`) {
			return fmt.Errorf("entry %d is not HOST:PORT", i+1)
		}
		*b = append(*b, address)
	}
	if len(*b) == 0 {
		return errors.New("want HOST:PORT, separated by commas")
	}
	return nil
}

// local reports whether all are on this machine.
func (b *Brokers) local() bool {
	return !slices.ContainsFunc(*b, func(address string) bool {
		host, _, _ := net.SplitHostPort(address)
		return host != "localhost" && !net.ParseIP(host).IsLoopback()
	})
}
