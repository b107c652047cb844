package cli_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/youmark/pkcs8"

	"github.com/headwater/headwater/internal/devkit/broker"
	"github.com/headwater/headwater/internal/testkit/harness"
)

func TestNamedClusterHasItsOwnSettings(t *testing.T) {
	s := newScene(t)
	s.CreateTopic("orders", 1)
	nowhere := harness.FreeAddr(t)
	eu := s.with("KAFKA_BROKERS", nowhere, "KAFKA_SASL_MECHANISM", "not for eu", "KAFKA_EU_BROKERS", s.Brokers)

	eu.ok("send", "eu/orders", "1")
	eu.refuses(1, "KAFKA_US_BROKERS: required", "send", "us/orders", "1")
	s.refuses(1, "cannot connect to "+nowhere, "send", "orders", "1", "--brokers", nowhere)
	equal(t, "records", len(s.Read("orders")), 1)
}

func TestSilentBrokerIsGivenUp(t *testing.T) {
	needsNoCluster(t)
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer func() { _ = silent.Close() }()
	shell{t: t}.refuses(1, "no answer within 200ms", "lag", "--brokers", silent.Addr().String(), "--timeout", "200ms")
}

func TestChangelogHiddenByAnACLIsNotTakenForAbsent(t *testing.T) {
	needsNoCluster(t)
	allow := func(resource kmsg.ACLResourceType, name string) kfake.ACL {
		return kfake.ACL{Resource: resource, Name: name, Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: kmsg.ACLOperationRead, Allow: true}
	}
	b, err := broker.Start(broker.Config{Options: []kfake.Opt{
		kfake.EnableSASL(), kfake.EnableACLs(), kfake.SeedTopics(1, "orders"),
		kfake.User("PLAIN", "ada", "horse", allow(kmsg.ACLResourceTypeTopic, "orders"), allow(kmsg.ACLResourceTypeGroup, "billing")),
	}})
	check(t, err)
	defer b.Close()
	s := shell{t: t}.with("KAFKA_BROKERS", b.Addr(), "KAFKA_SASL_MECHANISM", "PLAIN", "KAFKA_SASL_USERNAME", "ada", "KAFKA_SASL_PASSWORD", "horse")

	s.refuses(1, "may have state", "seek", "billing", "--topic", "orders", "--to", "latest")
	s.ok("seek", "billing", "--topic", "orders", "--to", "latest", "--keep-state")
	contains(t, s.ok("doctor", "billing"), "Skipped changelog-not-compacted", "Skipped lag-near-retention")
}

func TestTLSAndSASLAreSetAsForAServiceAndSecretsStayHidden(t *testing.T) {
	needsNoCluster(t)
	const password = "s3cret horse"
	dir := t.TempDir()
	write := func(name string, data []byte) string {
		check(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
		return filepath.Join(dir, name)
	}
	// One certificate is the authority, the broker's and the client's.
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	self := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	der, err := x509.CreateCertificate(rand.Reader, self, self, key.Public(), key)
	check(t, err)
	encrypted, err := pkcs8.MarshalPrivateKey(key, []byte(password), nil)
	check(t, err)
	certificate := write("tls.crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))

	b, err := broker.Start(broker.Config{Options: []kfake.Opt{
		kfake.TLS(&tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}, ClientAuth: tls.RequireAnyClientCert}),
		kfake.EnableSASL(), kfake.SeedTopics(1, "orders"),
		kfake.Superuser("PLAIN", "ada", password), kfake.Superuser("SCRAM-SHA-256", "ada", password), kfake.Superuser("SCRAM-SHA-512", "ada", password),
	}})
	check(t, err)
	defer b.Close()
	s := shell{t: t}.with("KAFKA_BROKERS", b.Addr(), "KAFKA_TLS_CA_FILE", certificate, "KAFKA_TLS_CERT_FILE", certificate,
		"KAFKA_TLS_KEY_FILE", write("tls.key", pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: encrypted})), "KAFKA_TLS_KEY_PASSWORD", password,
		"KAFKA_SASL_MECHANISM", "PLAIN", "KAFKA_SASL_USERNAME", "ada", "KAFKA_SASL_PASSWORD_FILE", write("password", []byte(password+"\n")))

	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "scram_sha_512"} {
		s.with("KAFKA_SASL_MECHANISM", mechanism).ok("send", "orders", "1")
	}
	for _, mistake := range []struct {
		shell
		complaint string
	}{
		{s.with("KAFKA_SASL_PASSWORD_FILE", "", "KAFKA_SASL_PASSWORD", "s3cret donkey"), "SASL"},
		{s.with("KAFKA_SASL_PASSWORD_FILE", password), "KAFKA_SASL_PASSWORD_FILE: want the path"},
		{s.with("KAFKA_TLS_KEY_PASSWORD", "s3cret donkey"), "does not open the key"},
		{s.with("KAFKA_TLS_CA_FILE", ""), "certificate"},
		{s.with("KAFKA_SASL_MECHANISM", "OAUTHBEARER"), "KAFKA_SASL_TOKEN: required"},
		{s.with("KAFKA_BROKERS", "ada:s3cret@"+b.Addr()), "not HOST:PORT"},
		{s.with("KAFKA_TLS_CA_FILE", "", "KAFKA_TLS_CERT_FILE", "", "KAFKA_TLS_KEY_FILE", "", "KAFKA_PROPERTY_SECURITY_PROTOCOL", "SASL_SSL"), "set KAFKA_TLS=true"},
	} {
		r := mistake.exits(1, "send", "orders", "1")
		if contains(t, r.stderr, mistake.complaint); strings.Contains(r.stdout+r.stderr, "s3cret") {
			t.Errorf("a secret was printed: %s", r.stderr)
		}
	}
}
