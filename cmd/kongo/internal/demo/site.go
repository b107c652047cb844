package demo

import (
	"context"
	"crypto/rand"
	"embed"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/headwater/headwater/internal/devkit/child"
	"github.com/headwater/headwater/internal/ops/console"
)

//go:embed page
var files embed.FS

// site serves the demo's page. The story's goroutine publishes what it
// shows, and takes the visitor's wishes.
type site struct {
	// address has the token that the visitor's wishes need.
	address string
	server  *http.Server
	served  chan struct{}
	world   atomic.Pointer[world]
	wishes  chan wish
	// ending is set once the replicas are to stop for good. verdict is nil until there is one.
	ending  atomic.Bool
	verdict atomic.Pointer[shownVerdict]
	closing chan struct{}
}

// wish is add, kill, stop or finish. The second and third name a replica.
type wish struct{ action, replica string }

func startSite(ctx context.Context, addr string) (*site, error) {
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("serve the page at --addr: %w", err)
	}
	token := rand.Text()
	s := &site{address: fmt.Sprintf("http://%s/#%s", socket.Addr(), token), served: make(chan struct{}), wishes: make(chan wish, 8), closing: make(chan struct{})}
	s.world.Store(&world{})
	mux := http.NewServeMux()
	mux.Handle("GET /", console.Files(files, "page"))
	mux.Handle("GET /console/", console.Page())
	mux.HandleFunc("GET /console/status", s.forward)
	mux.HandleFunc("GET /world", func(w http.ResponseWriter, _ *http.Request) { console.WriteJSON(w, s.world.Load()) })
	mux.HandleFunc("GET /verdict", s.awaitVerdict)
	mux.Handle("POST /wishes/{action}", console.Guard(token, s.wish))
	s.server = &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() {
		defer close(s.served)
		_ = s.server.Serve(socket) // the demo goes on without its page
	}()
	return s, nil
}

// close lets the open pages have their verdict first.
func (s *site) close() {
	close(s.closing)
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if s.server.Shutdown(ctx) != nil {
		_ = s.server.Close()
	}
	<-s.served
}

// awaitVerdict answers as the demo ends, because a page that polled for that would come too late.
func (s *site) awaitVerdict(w http.ResponseWriter, r *http.Request) {
	// A browser holds back a second tab's request for an address until it knows that the first cannot be cached.
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Type", "application/json")
	_ = http.NewResponseController(w).Flush()
	select {
	case <-s.closing:
		console.WriteJSON(w, s.verdict.Load())
	case <-r.Context().Done():
	}
}

// forward passes on the console's status from the oldest replica that gives one.
func (s *site) forward(w http.ResponseWriter, r *http.Request) {
	for _, replica := range s.world.Load().Replicas {
		var status json.RawMessage
		if child.Get(r.Context(), replica.Address, "/console/status", &status) == nil && !s.ending.Load() {
			console.WriteJSON(w, status)
			return
		}
	}
	if s.ending.Load() {
		http.Error(w, "the demo is ending", http.StatusGone)
	} else {
		http.Error(w, "no replica answers", http.StatusServiceUnavailable)
	}
}

func (s *site) wish(w http.ResponseWriter, r *http.Request) {
	if !s.world.Load().Open {
		http.Error(w, "the demo takes wishes only with --stay, once three replicas run", http.StatusConflict)
		return
	} else if r.PathValue("action") == "add" && len(s.world.Load().Replicas) >= maxReplicas {
		http.Error(w, fmt.Sprintf("The demo runs at most %d replicas. Stop or kill one first.", maxReplicas), http.StatusConflict)
		return
	}
	select {
	case s.wishes <- wish{r.PathValue("action"), r.FormValue("replica")}:
		w.WriteHeader(http.StatusAccepted)
	default:
		http.Error(w, "one moment", http.StatusTooManyRequests)
	}
}
