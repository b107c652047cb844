package influx

import (
	"errors"
	"net/url"
	"strings"
)

// Settings are read from the variables INFLUX_*.
type Settings struct {
	URL      Address `required:"true"`
	Database string  `default:"boat"`
	// Username and Password replace those in the URL.
	Username string
	Password string `secret:"true"`
}

// Address is InfluxDB's base URL. Without a scheme it is http, and then without a
// port it is 8086.
type Address struct{ url *url.URL }

// UnmarshalText implements encoding.TextUnmarshaler. Its errors never repeat the
// text, which may hold a password.
func (a *Address) UnmarshalText(text []byte) error {
	address := string(text)
	bare := !strings.Contains(address, "://")
	if bare {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return errors.New("want http://HOST:PORT or https://HOST:PORT")
	}
	// An unescaped / ? or # in a password would put the rest of it there.
	if u.RawQuery != "" || u.Fragment != "" || strings.Contains(u.Path, "@") {
		return errors.New("want only the server's address; the rest goes in INFLUX_DATABASE, INFLUX_USERNAME and INFLUX_PASSWORD")
	}
	if bare && u.Port() == "" {
		u.Host += ":8086"
	}
	a.url = u
	return nil
}
