package peer

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

const token = "the-token-of-the-peers"

// replica answers with the text that it is asked, and counts how often.
type replica struct {
	*Peers
	address  string
	answered atomic.Int32
}

func link(t *testing.T, token, consoleToken string) *Peers {
	p, err := New(token, consoleToken)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func startReplica(t *testing.T) *replica {
	r, mux := &replica{Peers: link(t, token, "console")}, http.NewServeMux()
	Serve(r.Peers, mux, "echo", func(_ context.Context, q url.Values) (string, error) {
		r.answered.Add(1)
		return q.Get("text"), nil
	})
	Serve(r.Peers, mux, "role", func(ctx context.Context, _ url.Values) (bool, error) { return r.FromOperator(ctx), nil })
	server := httptest.NewUnstartedServer(mux)
	server.Listener = r.Accept(server.Config, server.Listener)
	server.Start()
	t.Cleanup(server.Close)
	r.address = server.Listener.Addr().String()
	return r
}

func echo(t *testing.T, p *Peers, address string) (string, error) {
	return Ask[string](t.Context(), p, "a"+separator+address, "echo", url.Values{"text": {"customer-17 &/../\x00"}})
}

func TestOnlyAReplicaWithTheTokenGetsAnAnswer(t *testing.T) {
	r := startReplica(t)
	if got, err := echo(t, link(t, token, ""), r.address); got != "customer-17 &/../\x00" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := echo(t, link(t, "wrong", ""), r.address); err == nil || !strings.Contains(err.Error(), "the same PEER_TOKEN") {
		t.Errorf("with another token: %v", err)
	}
	if _, err := echo(t, link(t, "", ""), r.address); !errors.Is(err, ErrOff) {
		t.Errorf("with no token: %v", err)
	}
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		request, _ := http.NewRequestWithContext(t.Context(), method, "http://"+r.address+"/peer/echo", nil)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
	}
	// These callers do not care whom they reach.
	for _, certificates := range [][]tls.Certificate{nil, link(t, "wrong", "").server.Certificates} {
		stranger := &Peers{client: newClient(&tls.Config{InsecureSkipVerify: true, Certificates: certificates})}
		if _, err := echo(t, stranger, r.address); err == nil {
			t.Errorf("a stranger with %d certificates got an answer", len(certificates))
		}
	}
	if n := r.answered.Load(); n != 1 {
		t.Errorf("it answered %d times", n)
	}
}

func TestWhatIsCapturedShowsNothingAndCannotBeUsedAgain(t *testing.T) {
	r, asker := startReplica(t), link(t, token, "")
	tap, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = tap.Close() }()
	// send passes on what comes from one side, and returns the replica's answers once it has closed.
	send := func(from io.Reader, back io.Writer) {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", r.address)
		if err != nil {
			t.Error(err)
			return
		}
		var sending sync.WaitGroup
		sending.Go(func() {
			_, _ = io.Copy(conn, from)
			_ = conn.(*net.TCPConn).CloseWrite()
		})
		_, _ = io.Copy(back, conn)
		sending.Wait()
		_ = conn.Close()
	}
	var requests, answers bytes.Buffer
	var tapping sync.WaitGroup
	tapping.Go(func() {
		if conn, err := tap.Accept(); err == nil {
			send(io.TeeReader(conn, &requests), io.MultiWriter(&answers, conn))
			_ = conn.Close()
		}
	})
	if _, err := echo(t, asker, tap.Addr().String()); err != nil {
		t.Fatal(err)
	}
	asker.Close()
	tapping.Wait()
	for _, secret := range []string{token, "customer-17"} {
		if strings.Contains(requests.String()+answers.String(), secret) {
			t.Errorf("%q travels in the clear", secret)
		}
	}
	if send(&requests, io.Discard); r.answered.Load() != 1 {
		t.Error("the captured request was answered again")
	}
}

func TestAStrangerInTheGroupIsNeitherAskedNorBelieved(t *testing.T) {
	for _, start := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
		stranger := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			t.Errorf("the stranger was asked, with %v", r.Header)
			_, _ = io.WriteString(w, `"forged"`)
		}))
		if got, err := echo(t, link(t, token, ""), stranger.Listener.Addr().String()); err == nil {
			t.Errorf("got %q", got)
		}
		stranger.Close()
	}
}

func TestOnlyAReplicaWithTheConsoleTokenActsForAnOperator(t *testing.T) {
	id := "a" + separator + startReplica(t).address
	for _, consoleToken := range []string{"console", "another", ""} {
		p := link(t, token, consoleToken)
		if operator, err := AskAsOperator[bool](t.Context(), p, id, "role", nil); err != nil || operator != (consoleToken == "console") {
			t.Errorf("with the console token %q: %t, %v", consoleToken, operator, err)
		}
		if operator, err := Ask[bool](t.Context(), p, id, "role", nil); err != nil || operator {
			t.Errorf("for nobody, with the console token %q: %t, %v", consoleToken, operator, err)
		}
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
		p := link(t, token, "")
		p.Advertise(c.setting, &net.TCPAddr{IP: net.ParseIP(c.socket), Port: 81})
		if name, address := Parse(p.ClientID("a")); name != "a" || address != c.want {
			t.Errorf("%+v: got %q at %q", c, name, address)
		}
	}
	p := link(t, "", "")
	if p.Advertise("", &net.TCPAddr{Port: 81}); p.ClientID("a") != "a" {
		t.Errorf("with no token, the client id is %q", p.ClientID("a"))
	}
}
