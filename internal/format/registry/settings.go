package registry

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/headwater/headwater/internal/environ"
)

const prefix = "SCHEMA_REGISTRY"

// settings are the SCHEMA_REGISTRY_* variables.
type settings struct {
	URL              []string
	Username         string `secret:"true"`
	Password         string `secret:"true"`
	Token            string `secret:"true"`
	Headers          map[string]string
	Context          string
	TLSCAFile        string `envconfig:"TLS_CA_FILE"`
	TLSCertFile      string `envconfig:"TLS_CERT_FILE"`
	TLSKeyFile       string `envconfig:"TLS_KEY_FILE"`
	AutoRegister     bool   `split_words:"true" default:"true"`
	Normalize        bool
	UseLatestVersion bool `split_words:"true"`
}

func load(vars environ.Vars) (s settings, err error) {
	if err := errors.Join(vars.Load(prefix, &s)...); err != nil {
		return s, err
	}
	for _, address := range s.URL {
		u, err := url.Parse(address)
		if err != nil || u.User != nil || u.Scheme != "mock" && (u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
			return s, errors.New("SCHEMA_REGISTRY_URL: want http://HOST:PORT or https://HOST:PORT; credentials go in SCHEMA_REGISTRY_USERNAME and _PASSWORD")
		}
	}
	switch {
	case s.Username == "" && s.Password != "":
		return s, errors.New("SCHEMA_REGISTRY_USERNAME: required, because SCHEMA_REGISTRY_PASSWORD is set")
	case s.Username != "" && s.Token != "":
		return s, errors.New("SCHEMA_REGISTRY_TOKEN: set either it or SCHEMA_REGISTRY_USERNAME, not both")
	case (s.TLSCertFile == "") != (s.TLSKeyFile == ""):
		return s, errors.New("SCHEMA_REGISTRY_TLS_CERT_FILE and SCHEMA_REGISTRY_TLS_KEY_FILE: set both or neither")
	}
	if _, err := qualifier(s.Context); err != nil {
		return s, fmt.Errorf("SCHEMA_REGISTRY_CONTEXT: %w", err)
	}
	return s, nil
}

// currentToken reads the token's file again, because tokens are replaced as they expire.
func currentToken(vars environ.Vars) (string, error) {
	var s struct {
		Token string `secret:"true"`
	}
	err := errors.Join(vars.Load(prefix, &s)...)
	return strings.TrimSpace(s.Token), err
}

var contextName = regexp.MustCompile(`^[\pL\pN_.-]*$`)

// qualifier returns what goes before the subjects of a context: ":.name:", or nothing
// for the default one.
func qualifier(context string) (string, error) {
	name := strings.TrimPrefix(strings.Trim(context, ": \t\r\n"), ".")
	if !contextName.MatchString(name) {
		return "", errors.New("want a context's name, of letters, digits, dots, hyphens and underscores")
	} else if name == "" {
		return "", nil
	}
	return ":." + name + ":", nil
}

func (s settings) tls() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if s.TLSCAFile != "" {
		authorities, err := os.ReadFile(s.TLSCAFile)
		if err != nil {
			return nil, fmt.Errorf("SCHEMA_REGISTRY_TLS_CA_FILE: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, errors.New("SCHEMA_REGISTRY_TLS_CA_FILE: the file holds no PEM certificate")
		}
	}
	if s.TLSCertFile != "" {
		pair, err := tls.LoadX509KeyPair(s.TLSCertFile, s.TLSKeyFile)
		if err != nil {
			return nil, fmt.Errorf("SCHEMA_REGISTRY_TLS_CERT_FILE and SCHEMA_REGISTRY_TLS_KEY_FILE: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
