// Package peer lets the replicas of a service ask each other over HTTPS. They find each other
// through their consumer group, whose description shows every member's client id, and trust each
// other by certificates that they derive from a common token.
//
// It imports only the standard library.
package peer

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"
)

// MaxAnswerBytes bounds what one replica reads of another's answer.
const MaxAnswerBytes = 64 << 20

// ErrOff is the error of a replica that has no token.
var ErrOff = errors.New("replicas ask each other only if PEER_TOKEN is set")

// Peers is one replica's link to the others. With no token it neither asks nor answers.
type Peers struct {
	// server and client are nil with no token.
	server *tls.Config
	client *http.Client
	// operator is a client that also proves the console's token, by having operatorKey. Both are
	// nil with no such token.
	operator    *http.Client
	operatorKey ed25519.PublicKey
	address     atomic.Pointer[string]
}

// New returns a link that has no address yet. Either token may be empty.
func New(token, consoleToken string) (*Peers, error) {
	p := new(Peers)
	if token == "" {
		return p, nil
	}
	authority, err := newAuthority(token)
	if err != nil {
		return nil, err
	}
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	} else if p.server, err = authority.config(key); err != nil {
		return nil, err
	} else if p.client = newClient(p.server); consoleToken == "" {
		return p, nil
	} else if key, err = deriveKey(consoleToken, authority.key.Seed()); err != nil {
		return nil, err
	}
	config, err := authority.config(key)
	p.operator, p.operatorKey = newClient(config), key.Public().(ed25519.PublicKey)
	return p, err
}

// newClient goes to the replica alone: through no proxy, and after no redirect.
func newClient(config *tls.Config) *http.Client {
	return &http.Client{
		Transport:     &http.Transport{TLSClientConfig: config, TLSHandshakeTimeout: 10 * time.Second, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Advertise says where the others reach this replica. The address may leave out the host or the
// port, which are then the socket's. For a socket on all interfaces, that is the machine's name.
func (p *Peers) Advertise(address string, socket *net.TCPAddr) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = strings.Trim(address, "[]"), fmt.Sprint(socket.Port)
	}
	if host == "" && socket.IP.IsUnspecified() {
		host, _ = os.Hostname()
	} else if host == "" {
		host = socket.IP.String()
	}
	p.address.Store(new(net.JoinHostPort(host, port)))
}

const separator = "@https://"

// ClientID is the one under which a replica of that name joins its groups. A nil link has no address.
func (p *Peers) ClientID(name string) string {
	if p == nil || p.server == nil || p.address.Load() == nil {
		return name
	}
	return name + separator + *p.address.Load()
}

// Parse is the inverse of [Peers.ClientID]. The address is empty for a member that has none.
func Parse(clientID string) (name, address string) {
	name, address, _ = strings.Cut(clientID, separator)
	return name, address
}

// FromOperator reports whether the replica that a route of [Serve] is answering has used
// [AskAsOperator], with the same console token as this one.
func (p *Peers) FromOperator(ctx context.Context) bool {
	certificate := caller(ctx)
	return certificate != nil && p.operatorKey != nil && p.operatorKey.Equal(certificate.PublicKey)
}

// Serve adds the route /peer/NAME, which answers other replicas with JSON. An error becomes a 503.
// The answer must be safe to repeat, since a replica asks again if its idle connection has closed.
func Serve[T any](p *Peers, mux *http.ServeMux, name string, answer func(context.Context, url.Values) (T, error)) {
	if p.server == nil {
		return
	}
	mux.HandleFunc("POST /peer/"+name, func(w http.ResponseWriter, r *http.Request) {
		if caller(r.Context()) == nil {
			http.Error(w, "this is only for the service's replicas", http.StatusForbidden)
		} else if err := r.ParseForm(); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else if value, err := answer(r.Context(), r.PostForm); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		} else {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(value)
		}
	})
}

// Ask calls a route of [Serve] on the member with that client id, for as long as ctx lasts.
func Ask[T any](ctx context.Context, p *Peers, clientID, name string, query url.Values) (T, error) {
	return ask[T](ctx, p.client, clientID, name, query)
}

// AskAsOperator is [Ask] on behalf of someone who has shown this replica the console's token.
func AskAsOperator[T any](ctx context.Context, p *Peers, clientID, name string, query url.Values) (T, error) {
	return ask[T](ctx, cmp.Or(p.operator, p.client), clientID, name, query)
}

func ask[T any](ctx context.Context, client *http.Client, clientID, name string, query url.Values) (answer T, _ error) {
	replica, address := Parse(clientID)
	if client == nil {
		return answer, ErrOff
	} else if address == "" {
		return answer, fmt.Errorf("replica %.100q has no address for TLS; it needs PEER_TOKEN and HTTP_ADDR", replica)
	}
	target := url.URL{Scheme: "https", Host: address, Path: "/peer/" + name}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), strings.NewReader(query.Encode()))
	if err != nil {
		return answer, fmt.Errorf("replica %.100q has the address %.100q, which is none", replica, address)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	// This is not sent. It lets the transport try again on a new connection.
	request.Header["Idempotency-Key"] = nil
	response, err := client.Do(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return answer, fmt.Errorf("replica %.100q at %s is not trusted; all replicas need the same PEER_TOKEN", replica, address)
	} else if err != nil {
		return answer, fmt.Errorf("asking replica %.100q at %s: %w", replica, address, errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxAnswerBytes))
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %.500s", response.Status, strings.TrimSpace(string(body)))
	} else if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	if err != nil {
		return answer, fmt.Errorf("replica %.100q: %w", replica, err)
	}
	return answer, nil
}

// Close drops the idle connections.
func (p *Peers) Close() {
	for _, client := range []*http.Client{p.client, p.operator} {
		if client != nil {
			client.CloseIdleConnections()
		}
	}
}
