// Package security_test connects to Apache Kafka over TLS and SASL, with ACLs on.
package security_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/headwater/headwater/internal/testkit/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const password = "correct horse"

// secured is a broker with a listener for each way to connect. The test's own
// client uses the plain one, as a superuser.
type secured struct {
	*harness.Kafka
	t   *testing.T
	dir string
	// tls needs no client certificate, mutual does, and sasl is SASL over TLS.
	tls, mutual, sasl string
}

func startSecured(t *testing.T) *secured {
	if !harness.Apache() {
		t.Skip("needs Apache Kafka: set HEADWATER_TEST_BROKER=apache")
	}
	s := &secured{t: t, dir: t.TempDir(), tls: harness.FreeAddr(t), mutual: harness.FreeAddr(t), sasl: harness.FreeAddr(t)}
	ca := s.issue("ca", nil)
	s.issue("broker", ca)
	s.issue("admin", ca)
	s.issue("stranger", nil)
	jaas := func(mechanism, module, options string) string {
		return "listener.name.sasl." + mechanism + ".sasl.jaas.config=org.apache.kafka.common.security." + module + " required " + options + ";"
	}
	s.Kafka = harness.NewKafka(t, harness.ApacheProperties(
		"listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller_port},TLS://"+s.tls+",MUTUAL://"+s.mutual+",SASL://"+s.sasl,
		"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,TLS:SSL,MUTUAL:SSL,SASL:SASL_SSL",
		"ssl.keystore.type=PEM", "ssl.keystore.location="+s.path("broker.both"),
		"ssl.truststore.type=PEM", "ssl.truststore.location="+s.path("ca.crt"),
		"listener.name.mutual.ssl.client.auth=required",
		"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
		jaas("plain", "plain.PlainLoginModule", `user_admin="`+password+`"`),
		jaas("scram-sha-256", "scram.ScramLoginModule", ""),
		jaas("scram-sha-512", "scram.ScramLoginModule", ""),
		jaas("oauthbearer", "oauthbearer.OAuthBearerLoginModule", `unsecuredLoginStringClaim_sub="broker"`),
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"super.users=User:ANONYMOUS;User:admin;User:CN=admin",
	))
	return s
}

func (s *secured) path(name string) string { return filepath.Join(s.dir, name) }

func (s *secured) write(name, text string) string {
	s.check(os.WriteFile(s.path(name), []byte(text), 0o600))
	return s.path(name)
}

func (s *secured) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

type identity struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// issue writes NAME.crt, NAME.key and NAME.both. Without a signer it makes a CA.
func (s *secured) issue(name string, signer *identity) *identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	s.check(err)
	id := &identity{&x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: signer == nil, BasicConstraintsValid: true,
	}, key}
	if signer == nil {
		signer = id
	}
	der, err := x509.CreateCertificate(rand.Reader, id.certificate, signer.certificate, key.Public(), signer.key)
	s.check(err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	s.check(err)
	certPEM, keyPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
	s.write(name+".crt", string(certPEM))
	s.write(name+".key", string(keyPEM))
	s.write(name+".both", string(keyPEM)+string(certPEM))
	return id
}

func (s *secured) addUser(name string, mechanism kadm.ScramMechanism) {
	results, err := s.Admin.AlterUserSCRAMs(s.t.Context(), nil, []kadm.UpsertSCRAM{{User: name, Mechanism: mechanism, Iterations: 4096, Password: password}})
	s.check(err)
	s.check(results.Error())
}

// allow grants the user the operations on the resources of one prefix.
func (s *secured) allow(user string, resources *kadm.ACLBuilder, operations ...kadm.ACLOperation) {
	acl := resources.Allow("User:" + user).AllowHosts().ResourcePatternType(kadm.ACLPatternPrefixed).Operations(operations...)
	results, err := s.Admin.CreateACLs(s.t.Context(), acl)
	s.check(err)
	for _, r := range results {
		s.check(r.Err)
	}
}
