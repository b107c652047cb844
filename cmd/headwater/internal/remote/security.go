package remote

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/headwater/headwater/internal/environ"
	"github.com/headwater/headwater/internal/kafka/connection"
	"github.com/headwater/headwater/internal/kafka/keypair"
)

func securityOptions(s *connection.Settings, vars environ.Vars) (options []kgo.Opt, err error) {
	// Properties are librdkafka's, but to ignore this one would send a password in the clear.
	if strings.Contains(strings.ToLower(s.Properties["security.protocol"]), "ssl") && !s.Encrypted {
		return nil, fmt.Errorf("%sPROPERTY_SECURITY_PROTOCOL: this tool reads no properties; set %[1]sTLS=true", s.Prefix)
	}
	if s.Encrypted {
		config, err := tlsConfig(s)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(config))
	}
	switch user := (scram.Auth{User: s.SASLUsername, Pass: s.SASLPassword}); s.SASLMechanism {
	case connection.Plain:
		options = append(options, kgo.SASL(plain.Auth{User: user.User, Pass: user.Pass}.AsMechanism()))
	case connection.ScramSHA256:
		options = append(options, kgo.SASL(user.AsSha256Mechanism()))
	case connection.ScramSHA512:
		options = append(options, kgo.SASL(user.AsSha512Mechanism()))
	case connection.OAuthBearer:
		// A service gets its tokens from code, which the tool does not have.
		var bearer struct {
			Token string `envconfig:"SASL_TOKEN" required:"true" secret:"true"`
		}
		if err := errors.Join(vars.Load(s.Prefix, &bearer)...); err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(oauth.Auth{Token: strings.TrimSpace(bearer.Token)}.AsMechanism()))
	}
	return options, nil
}

func tlsConfig(s *connection.Settings) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if path := strings.TrimSpace(s.TLSCAFile); path != "" {
		authorities, err := os.ReadFile(path)
		if config.RootCAs = x509.NewCertPool(); err != nil || !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%sTLS_CA_FILE: %s holds no certificate", s.Prefix, path)
		}
	}
	if s.TLSCertFile == "" {
		return config, nil
	}
	certificate, certErr := os.ReadFile(strings.TrimSpace(s.TLSCertFile))
	key, keyErr := os.ReadFile(strings.TrimSpace(s.TLSKeyFile))
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	pair, err := keypair.Parse(certificate, key, s.TLSKeyPassword)
	if errors.Is(err, keypair.ErrPassword) {
		return nil, fmt.Errorf("%sTLS_KEY_PASSWORD %w", s.Prefix, err)
	}
	if err != nil {
		return nil, fmt.Errorf("%sTLS_CERT_FILE and %[1]sTLS_KEY_FILE: %w", s.Prefix, err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}
