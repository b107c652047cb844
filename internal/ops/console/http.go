package console

import (
	"crypto/sha256"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"io/fs"
	"net/http"
	"strings"
)

// maxBodyBytes bounds what the page sends.
const maxBodyBytes = 1 << 20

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

// AtRoot leads from the root address to the console, unless the service has a route for it.
// As a route itself, it would clash with one that a module adds later.
func AtRoot(mux *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" && r.Method == http.MethodGet {
			if _, pattern := mux.Handler(r); pattern == "" {
				// Relative, so that it also holds behind a proxy that adds to the path.
				w.Header().Set("Location", "console/")
				w.WriteHeader(http.StatusFound)
				return
			}
		}
		mux.ServeHTTP(w, r)
	})
}

// WriteJSON answers with a value that is plain data.
func WriteJSON[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(value)
}

// bears reports whether a request has the token, which none does if that is empty.
func bears(r *http.Request, token string) bool {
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
		case !bears(r, token):
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "this needs the header Authorization: Bearer TOKEN", http.StatusUnauthorized)
		default:
			next(w, r)
		}
	}
}
