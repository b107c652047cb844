package app

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestARequestWhoseBodyNeverComesIsEnded(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"read":    func(_ http.ResponseWriter, r *http.Request) { _, _ = io.ReadAll(r.Body) },
		"ignored": func(http.ResponseWriter, *http.Request) {},
	} {
		server := httptest.NewServer(boundBodies(handler, 50*time.Millisecond))
		conn, err := net.Dial("tcp", server.Listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		_, _ = io.WriteString(conn, "POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 10\r\n\r\n")
		if _, err := io.ReadAll(conn); err != nil {
			t.Errorf("%s: the connection was kept: %v", name, err)
		}
		_ = conn.Close()
		server.Close()
	}
}
