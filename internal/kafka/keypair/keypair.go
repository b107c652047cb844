// Package keypair reads a client's certificate and key for mutual TLS, for services
// on franz-go and the command line alike.
//
// It imports nothing else from Headwater.
package keypair

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"

	"github.com/youmark/pkcs8"
)

// ErrPassword is an encrypted key that could not be read.
var ErrPassword = errors.New("does not open the key")

// Parse reads PEM text. The key may be encrypted with the password.
func Parse(certificate, key []byte, password string) (tls.Certificate, error) {
	key, err := decrypt(key, []byte(password))
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("%w: %w", ErrPassword, err)
	}
	return tls.X509KeyPair(certificate, key)
}

// decrypt reads both of the encrypted forms that OpenSSL writes.
func decrypt(text, password []byte) ([]byte, error) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		switch {
		case block.Type == "ENCRYPTED PRIVATE KEY":
			key, err := pkcs8.ParsePKCS8PrivateKey(block.Bytes, password)
			if err != nil {
				return nil, err
			}
			der, err := x509.MarshalPKCS8PrivateKey(key)
			return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
		case block.Headers["DEK-Info"] != "":
			der, err := x509.DecryptPEMBlock(block, password) //nolint:staticcheck // librdkafka accepts this form too
			return pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: der}), err
		}
	}
	return text, nil
}
