package demo

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/headwater/headwater/internal/observe/console"
)

//go:embed page
var files embed.FS

// site serves the demo's page on loopback. The story's goroutine publishes what it
// shows, and takes the visitor's wishes.
type site struct {
	// address has the token that the visitor's wishes need.
	address string
	server  *http.Server
	served  chan struct{}
	world   atomic.Pointer[world]
	wishes  chan wish
}

// wish is add, kill, stop or finish. The second and third name a replica.
type wish struct{ action, replica string }

func startSite(ctx context.Context) (*site, error) {
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("serve the page: %w", err)
	}
	token := rand.Text()
	s := &site{address: fmt.Sprintf("http://%s/#%s", socket.Addr(), token), served: make(chan struct{}), wishes: make(chan wish, 8)}
	s.world.Store(&world{})
	mux := http.NewServeMux()
	mux.Handle("GET /", console.Files(files, "page"))
	mux.Handle("GET /console/", console.Page())
	mux.HandleFunc("GET /console/status", s.forward)
	mux.HandleFunc("GET /world", func(w http.ResponseWriter, _ *http.Request) { console.WriteJSON(w, s.world.Load()) })
	mux.Handle("POST /wishes/{action}", console.Guard(token, s.wish))
	s.server = &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() {
		defer close(s.served)
		_ = s.server.Serve(socket) // the demo goes on without its page
	}()
	return s, nil
}

func (s *site) close() {
	_ = s.server.Close()
	<-s.served
}

// forward asks the oldest replica for its console's status.
func (s *site) forward(w http.ResponseWriter, r *http.Request) {
	unavailable := func(w http.ResponseWriter, _ *http.Request, err error) {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	}
	replicas := s.world.Load().Replicas
	if len(replicas) == 0 {
		unavailable(w, r, errors.New("no replica is running"))
		return
	}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: replicas[0].Address})
	proxy.ErrorHandler = unavailable
	proxy.ServeHTTP(w, r)
}

func (s *site) wish(w http.ResponseWriter, r *http.Request) {
	if !s.world.Load().Open {
		http.Error(w, "the demo takes wishes only with --stay, once three replicas run", http.StatusConflict)
		return
	}
	select {
	case s.wishes <- wish{r.PathValue("action"), r.FormValue("replica")}:
		w.WriteHeader(http.StatusAccepted)
	default:
		http.Error(w, "one moment", http.StatusTooManyRequests)
	}
}
