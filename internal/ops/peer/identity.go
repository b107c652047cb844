package peer

import (
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"time"
)

// serverName is in every replica's certificate. Having the token is all that is checked.
const serverName = "replica.headwater.invalid"

// authority signs the certificates of one service's replicas. Each replica derives the same
// key from the token, so nothing has to be issued, and the token itself is never sent.
type authority struct {
	key         ed25519.PrivateKey
	certificate *x509.Certificate
	pool        *x509.CertPool
}

// deriveKey is slow on purpose, since anyone who connects sees a signature to test guesses against.
func deriveKey(secret string, salt []byte) (ed25519.PrivateKey, error) {
	const rounds = 100_000
	seed, err := pbkdf2.Key(sha256.New, secret, salt, rounds, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	return ed25519.NewKeyFromSeed(seed), nil
}

// template never expires, so that the replicas' clocks do not matter.
func template(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		BasicConstraintsValid: true,
	}
}

func newAuthority(token string) (*authority, error) {
	key, err := deriveKey(token, []byte("headwater peers 1"))
	if err != nil {
		return nil, err
	}
	root := template("PEER_TOKEN")
	root.IsCA, root.KeyUsage = true, x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, root, root, key.Public(), key)
	if err == nil {
		root, err = x509.ParseCertificate(der)
	}
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	pool.AddCert(root)
	return &authority{key, root, pool}, nil
}

// config is for both ends of a connection, each of which proves that it has the key.
func (a *authority) config(key ed25519.PrivateKey) (*tls.Config, error) {
	leaf := template("replica")
	leaf.DNSNames, leaf.ExtKeyUsage = []string{serverName}, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	der, err := x509.CreateCertificate(rand.Reader, leaf, a.certificate, key.Public(), a.key)
	return &tls.Config{
		MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true,
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
		ServerName:   serverName, RootCAs: a.pool,
		ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: a.pool,
	}, err
}
