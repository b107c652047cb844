package franz

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/keypair"
)

// security holds the properties for TLS and SASL.
type security struct {
	protocol string

	authorities, certificate, key pemSource
	keyPassword                   string
	verify, verifyName            bool

	mechanism, username, password string
}

func (s *security) setters() map[string]setter {
	mechanism := word(&s.mechanism, "plain", "scram-sha-256", "scram-sha-512", "oauthbearer")
	return map[string]setter{
		"security.protocol":                     word(&s.protocol, "plaintext", "ssl", "sasl_plaintext", "sasl_ssl"),
		"ssl.ca.location":                       text(&s.authorities.path),
		"ssl.ca.pem":                            text(&s.authorities.text),
		"ssl.certificate.location":              text(&s.certificate.path),
		"ssl.certificate.pem":                   text(&s.certificate.text),
		"ssl.key.location":                      text(&s.key.path),
		"ssl.key.pem":                           text(&s.key.text),
		"ssl.key.password":                      text(&s.keyPassword),
		"enable.ssl.certificate.verification":   boolean(&s.verify),
		"ssl.endpoint.identification.algorithm": choice(&s.verifyName, map[string]bool{"https": true, "none": false}),
		"sasl.mechanism":                        mechanism,
		"sasl.mechanisms":                       mechanism,
		"sasl.username":                         text(&s.username),
		"sasl.password":                         text(&s.password),
	}
}

// pemSource is PEM text, or the path of a file or a directory that holds it.
type pemSource struct{ text, path string }

func (p pemSource) read() ([]byte, error) {
	if p.path == "" {
		return []byte(p.text), nil
	}
	entries, err := os.ReadDir(p.path)
	if err != nil {
		text, err := os.ReadFile(p.path)
		// Not the error's own text: the key itself may have been given as its path.
		return text, errors.Unwrap(err)
	}
	var all []byte
	for _, entry := range entries {
		// What cannot be read, such as a directory, holds no certificate.
		text, _ := os.ReadFile(filepath.Join(p.path, entry.Name()))
		all = append(append(all, text...), '\n')
	}
	return all, nil
}

// tlsConfig is nil without TLS.
func (s *security) tlsConfig() (*tls.Config, error) {
	if !strings.HasSuffix(s.protocol, "ssl") {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: !s.verify || !s.verifyName}
	// With "probe", librdkafka looks for the system's authorities.
	if s.authorities != (pemSource{}) && s.authorities.path != "probe" {
		text, err := s.authorities.read()
		if config.RootCAs = x509.NewCertPool(); err != nil || !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, errors.New("the TLS authorities (ssl.ca.location) hold no certificate")
		}
	}
	if s.verify && !s.verifyName {
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, config.RootCAs) }
	}
	if s.certificate == (pemSource{}) {
		return config, nil
	}
	pair, err := s.keyPair()
	if err != nil {
		return nil, fmt.Errorf("the TLS certificate and key: %w", err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

func (s *security) keyPair() (tls.Certificate, error) {
	certificate, certErr := s.certificate.read()
	key, keyErr := s.key.read()
	if err := errors.Join(certErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	pair, err := keypair.Parse(certificate, key, s.keyPassword)
	if errors.Is(err, keypair.ErrPassword) {
		err = fmt.Errorf("the password %w", err)
	}
	return pair, err
}

// verifyChain is the usual check of a broker's certificate, except for its name.
func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

func (s *security) saslOptions(c kafka.Config) ([]kgo.Opt, error) {
	if !strings.HasPrefix(s.protocol, "sasl") {
		return nil, nil
	}
	switch user := (scram.Auth{User: s.username, Pass: s.password}); {
	case s.mechanism == "plain":
		return []kgo.Opt{kgo.SASL(plain.Auth{User: s.username, Pass: s.password}.AsMechanism())}, nil
	case s.mechanism == "scram-sha-256":
		return []kgo.Opt{kgo.SASL(user.AsSha256Mechanism())}, nil
	case s.mechanism == "scram-sha-512":
		return []kgo.Opt{kgo.SASL(user.AsSha512Mechanism())}, nil
	case s.mechanism == "oauthbearer" && c.Tokens != nil:
		return []kgo.Opt{kgo.SASL(oauth.Oauth(newTokenCache(c).get))}, nil
	}
	return nil, fmt.Errorf("security.protocol %s needs a SASL mechanism, and OAUTHBEARER a token source", s.protocol)
}
