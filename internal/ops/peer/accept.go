package peer

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
)

// Accept lets the other replicas reach a server over TLS, on the socket on which all other callers
// speak plain HTTP. It returns the socket to serve.
func (p *Peers) Accept(server *http.Server, socket net.Listener) net.Listener {
	if p.server == nil {
		return socket
	}
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connectionKey{}, conn)
	}
	return listener{socket, p.server}
}

type connectionKey struct{}

// caller returns the verified certificate of the replica that has sent a request, or nil.
func caller(ctx context.Context) *x509.Certificate {
	if conn, ok := ctx.Value(connectionKey{}).(*connection); ok && conn.secured != nil {
		if chains := conn.secured.ConnectionState().VerifiedChains; len(chains) > 0 {
			return chains[0][0]
		}
	}
	return nil
}

type listener struct {
	net.Listener
	config *tls.Config
}

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &connection{peeked: peeked{Conn: conn}, config: l.config}, nil
}

// connection turns out to be TLS or plain at its first read, which the server does under its
// deadline and before any other use.
type connection struct {
	peeked
	// config is nil from then on.
	config  *tls.Config
	secured *tls.Conn
}

func (c *connection) Read(b []byte) (int, error) {
	const tlsHandshake = 0x16
	if c.config != nil {
		first := make([]byte, 1)
		if _, err := io.ReadFull(c.Conn, first); err != nil {
			return 0, err
		} else if c.unread = first; first[0] == tlsHandshake {
			c.secured = tls.Server(&c.peeked, c.config)
		}
		c.config = nil
	}
	if c.secured != nil {
		return c.secured.Read(b)
	}
	return c.peeked.Read(b)
}

func (c *connection) Write(b []byte) (int, error) {
	if c.secured != nil {
		return c.secured.Write(b)
	}
	return c.Conn.Write(b)
}

// peeked is a connection with bytes put back.
type peeked struct {
	net.Conn
	unread []byte
}

func (p *peeked) Read(b []byte) (int, error) {
	if len(p.unread) == 0 {
		return p.Conn.Read(b)
	}
	n := copy(b, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}
