package franz

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/youmark/pkcs8"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/devkit/broker"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/testkit/bubble"
)

// selfSigned returns a certificate for broker.test, also as PEM with its key encrypted.
func selfSigned(t *testing.T, password string) (_ tls.Certificate, certificatePEM, keyPEM string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{DNSNames: []string{"broker.test"}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(t, err)
	encrypted, err := pkcs8.MarshalPrivateKey(key, []byte(password), nil)
	check(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key},
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		string(pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: encrypted}))
}

func TestEachTLSPropertyTakesEffect(t *testing.T) {
	certificate, certificatePEM, keyPEM := selfSigned(t, "s3cret")
	_, strangerPEM, _ := selfSigned(t, "s3cret")
	b, err := broker.Start(broker.Config{Options: []kfake.Opt{
		kfake.TLS(&tls.Config{Certificates: []tls.Certificate{certificate}, ClientAuth: tls.RequireAnyClientCert}),
	}})
	check(t, err)
	defer b.Close()
	type properties = map[string]string
	for name, c := range map[string]struct {
		change properties
		want   error
	}{
		"an encrypted key":       {nil, nil},
		"the wrong password":     {properties{"ssl.key.password": "s3cret-too"}, kafka.ErrInvalid},
		"a key in place of path": {properties{"ssl.key.location": "s3cret"}, kafka.ErrInvalid},
		"the wrong name":         {properties{"ssl.endpoint.identification.algorithm": "https"}, kafka.ErrUntrusted},
		"the wrong authority":    {properties{"ssl.ca.pem": strangerPEM}, kafka.ErrUntrusted},
		"no verification":        {properties{"ssl.ca.pem": strangerPEM, "enable.ssl.certificate.verification": "false"}, nil},
		"no client certificate":  {properties{"ssl.certificate.pem": ""}, kafka.ErrUntrusted},
	} {
		all := properties{
			"security.protocol": "ssl", "ssl.ca.pem": certificatePEM, "ssl.endpoint.identification.algorithm": "none",
			"ssl.certificate.pem": certificatePEM, "ssl.key.pem": keyPEM, "ssl.key.password": "s3cret",
		}
		maps.Copy(all, c.change)
		admin, err := Client{}.NewAdmin(kafka.Config{Brokers: []string{b.Addr()}, Properties: all, Log: zap.NewNop()})
		if err == nil {
			_, err = admin.Topics(t.Context())
			admin.Close()
		}
		if !errors.Is(err, c.want) || strings.Contains(fmt.Sprint(err), "s3cret") {
			t.Errorf("%s: got %v, want %v and no secret", name, err, c.want)
		}
	}
}

func TestATokenIsKeptForMostOfItsLifeAndOutlastsAFailingSource(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		calls := 0
		cache := newTokenCache(kafka.Config{Log: zap.NewNop(), Tokens: func(context.Context) (kafka.Token, error) {
			if calls++; calls == 2 || calls == 3 {
				return kafka.Token{}, errors.New("down")
			}
			return kafka.Token{Value: fmt.Sprint("token ", calls), Expiry: time.Now().Add(100 * time.Second)}, nil
		}})
		for _, step := range []struct {
			after time.Duration
			want  string
			calls int
		}{{0, "token 1", 1}, {79, "token 1", 1}, {2, "token 1", 2}, {20, "", 3}, {1, "", 3}, {1, "token 4", 4}} {
			time.Sleep(step.after * time.Second)
			if got, err := cache.get(t.Context()); got.Token != step.want || (err != nil) != (step.want == "") || calls != step.calls {
				t.Fatalf("got %q and %v after %d calls, want %v", got.Token, err, calls, step)
			}
		}
	})
}
