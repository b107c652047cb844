package peer

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"
)

func TestOnlyAReplicaWithTheTokenGetsAnAnswer(t *testing.T) {
	owner, mux := New("right"), http.NewServeMux()
	Serve(owner, mux, "echo", func(_ context.Context, q url.Values) (string, error) { return q.Get("text"), nil })
	server := httptest.NewServer(mux)
	defer server.Close()
	owner.Advertise("", server.Listener.Addr().(*net.TCPAddr))
	ask := func(token string) (string, error) {
		p := New(token)
		defer p.Close()
		return Ask[string](t.Context(), p, owner.ClientID("a"), "echo", url.Values{"text": {"a&b/../c"}})
	}
	if got, err := ask("right"); got != "a&b/../c" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := ask("wrong"); err == nil || !strings.Contains(err.Error(), "the same PEER_TOKEN") {
		t.Errorf("with another token: %v", err)
	}
	if _, err := ask(""); !errors.Is(err, ErrOff) {
		t.Errorf("with no token: %v", err)
	}
}

func TestTheClientIDHasTheAddressThatOthersCanReach(t *testing.T) {
	machine, _ := os.Hostname()
	for _, c := range []struct{ setting, socket, want string }{
		{"", "127.0.0.1", "127.0.0.1:81"},
		{"", "::", machine + ":81"},
		{"10.0.0.7", "::", "10.0.0.7:81"},
		{"fd00::7", "::", "[fd00::7]:81"},
		{"pod:82", "::", "pod:82"},
	} {
		p := New("token")
		p.Advertise(c.setting, &net.TCPAddr{IP: net.ParseIP(c.socket), Port: 81})
		if name, address := Parse(p.ClientID("a")); name != "a" || address != c.want {
			t.Errorf("%+v: got %q at %q", c, name, address)
		}
	}
	p := New("")
	if p.Advertise("", &net.TCPAddr{Port: 81}); p.ClientID("a") != "a" {
		t.Errorf("with no token, the client id is %q", p.ClientID("a"))
	}
}
