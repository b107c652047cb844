// Package console serves the page that shows what a service is doing. Without a
// token it only reads, and shows nothing that came from a record.
//
// It may import engine, topology and record.
package console

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"io/fs"
	"net/http"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/headwater/headwater/internal/engine"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/topology"
)

// Console is one replica's.
type Console struct {
	Service, Version, Replica string
	// Token is empty where nothing is to be unlocked.
	Token    string
	Env      *topology.Environment
	Engines  []*engine.Engine
	Gatherer prometheus.Gatherer
	// SetPaused is app.Control's.
	SetPaused func(group string, paused bool) error

	// mu makes any number of viewers cost the cluster one look a second.
	mu      sync.Mutex
	reports []engine.Report
	asked   time.Time
}

//go:embed page
var files embed.FS

// Files serves a folder of pages that may load nothing from elsewhere and run no
// inline script.
func Files(files fs.FS, folder string) http.Handler {
	// Only a malformed name fails.
	pages, _ := fs.Sub(files, folder)
	server := http.FileServerFS(pages)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		server.ServeHTTP(w, r)
	})
}

// Page serves the console's files under /console/.
func Page() http.Handler { return http.StripPrefix("/console", Files(files, "page")) }

// Mount adds the routes, which are all under /console/.
func (c *Console) Mount(mux *http.ServeMux) {
	mux.Handle("GET /console/", Page())
	mux.HandleFunc("GET /console/status", func(w http.ResponseWriter, r *http.Request) {
		WriteJSON(w, c.status(r.Context(), HasToken(r, c.Token)))
	})
	mux.Handle("POST /console/listeners/{group}/pause", Guard(c.Token, c.pause(true)))
	mux.Handle("POST /console/listeners/{group}/resume", Guard(c.Token, c.pause(false)))
	mux.Handle("POST /console/listeners/{group}/stuck/{topic}/{partition}/{offset}/dead-letter", Guard(c.Token, c.deadLetter))
	mux.Handle("GET /console/pprof/{profile}", Guard(c.Token, profile))
}

// WriteJSON answers with a value that is plain data.
func WriteJSON[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(value)
}

// HasToken reports whether the request bears the token, which no one does if it is empty.
func HasToken(r *http.Request, token string) bool {
	given, bearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return token != "" && bearer && subtle.ConstantTimeCompare(a[:], b[:]) == 1
}

// Guard lets only the token's bearers through.
func Guard(token string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case token == "":
			http.Error(w, "this is off unless CONSOLE_TOKEN is set", http.StatusForbidden)
		case !HasToken(r, token):
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "this needs the header Authorization: Bearer TOKEN", http.StatusUnauthorized)
		default:
			next(w, r)
		}
	}
}

func (c *Console) pause(paused bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := c.SetPaused(r.PathValue("group"), paused); err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	}
}

func (c *Console) deadLetter(w http.ResponseWriter, r *http.Request) {
	partition, partitionErr := strconv.ParseInt(r.PathValue("partition"), 10, 32)
	offset, offsetErr := strconv.ParseInt(r.PathValue("offset"), 10, 64)
	id := record.TopicPartition{Topic: r.PathValue("topic"), Partition: int32(partition)}
	if partitionErr != nil || offsetErr != nil {
		http.Error(w, "the partition and the offset must be numbers", http.StatusBadRequest)
	} else if slices.ContainsFunc(c.Engines, func(e *engine.Engine) bool { return e.Group() == r.PathValue("group") && e.DeadLetter(id, offset) }) {
		w.WriteHeader(http.StatusNoContent)
	} else {
		http.Error(w, "on this replica, that record is not waiting after a failure; an attempt at it may be running", http.StatusConflict)
	}
}

// profile does without net/http/pprof, whose import alone would put unguarded routes
// on the default mux of every service.
func profile(w http.ResponseWriter, r *http.Request) {
	if named := pprof.Lookup(r.PathValue("profile")); named != nil {
		_ = named.WriteTo(w, 0)
		return
	}
	seconds, err := strconv.Atoi(r.FormValue("seconds"))
	if r.PathValue("profile") != "cpu" || err != nil || seconds < 1 || seconds > 300 {
		http.Error(w, "want heap, allocs, goroutine, or cpu?seconds=N with N from 1 to 300", http.StatusBadRequest)
		return
	}
	if err := pprof.StartCPUProfile(w); err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	defer pprof.StopCPUProfile()
	ctx, cancel := context.WithTimeout(r.Context(), time.Duration(seconds)*time.Second)
	defer cancel()
	<-ctx.Done()
}

func (c *Console) look(ctx context.Context) []engine.Report {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.asked) < 900*time.Millisecond {
		return c.reports
	}
	// Others share the result, so this viewer's leaving must not spoil it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	reports := make([]engine.Report, len(c.Engines))
	var asking sync.WaitGroup
	for i, e := range c.Engines {
		asking.Go(func() { reports[i] = e.Report(ctx) })
	}
	asking.Wait()
	c.reports, c.asked = reports, time.Now()
	return reports
}
