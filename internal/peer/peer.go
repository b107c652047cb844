// Package peer lets the replicas of a service ask each other over HTTP. They find each other
// through their consumer group, whose description shows every member's client id, and trust each
// other by a common token.
//
// It imports only the standard library.
package peer

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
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
	token   string
	client  http.Client
	address atomic.Pointer[string]
}

// New returns a link that has no address yet.
func New(token string) *Peers {
	return &Peers{token: token, client: http.Client{
		// The token goes to the replica alone: through no proxy, and after no redirect.
		Transport:     &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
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

const separator = "@http://"

// ClientID is the one under which a replica of that name joins its groups. A nil link has no address.
func (p *Peers) ClientID(name string) string {
	if p == nil || p.token == "" || p.address.Load() == nil {
		return name
	}
	return name + separator + *p.address.Load()
}

// Parse is the inverse of [Peers.ClientID]. The address is empty for a member that has none.
func Parse(clientID string) (name, address string) {
	name, address, _ = strings.Cut(clientID, separator)
	return name, address
}

// Bears reports whether a request has the token, which none does if that is empty.
func Bears(r *http.Request, token string) bool {
	given, bearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return token != "" && bearer && subtle.ConstantTimeCompare(a[:], b[:]) == 1
}

// Serve adds the route /peer/NAME, which answers other replicas with JSON. An error becomes a 503.
func Serve[T any](p *Peers, mux *http.ServeMux, name string, answer func(context.Context, url.Values) (T, error)) {
	if p.token == "" {
		return
	}
	mux.HandleFunc("GET /peer/"+name, func(w http.ResponseWriter, r *http.Request) {
		if !Bears(r, p.token) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "all replicas need the same PEER_TOKEN", http.StatusUnauthorized)
		} else if value, err := answer(r.Context(), r.URL.Query()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		} else {
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Cache-Control", "no-store")
			_ = json.NewEncoder(w).Encode(value)
		}
	})
}

// Ask calls a route of [Serve] on the member with that client id, for as long as ctx lasts.
func Ask[T any](ctx context.Context, p *Peers, clientID, name string, query url.Values) (answer T, _ error) {
	replica, address := Parse(clientID)
	if p.token == "" {
		return answer, ErrOff
	} else if address == "" {
		return answer, fmt.Errorf("replica %.100q has no address; it needs PEER_TOKEN and HTTP_ADDR", replica)
	}
	target := url.URL{Scheme: "http", Host: address, Path: "/peer/" + name, RawQuery: query.Encode()}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return answer, fmt.Errorf("replica %.100q has the address %.100q, which is none", replica, address)
	}
	request.Header.Set("Authorization", "Bearer "+p.token)
	response, err := p.client.Do(request)
	if err != nil {
		// Without the URL, which may hold a record's key.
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
func (p *Peers) Close() { p.client.CloseIdleConnections() }
