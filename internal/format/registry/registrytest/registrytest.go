// Package registrytest is a small Schema Registry on loopback that can be made to
// fail. Only tests may import it.
package registrytest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry"
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
)

// Down, given to [Server.Fail], drops connections without an answer.
const Down = -1

// GUID is that of schema 1. Its bytes are those of "0123456789abcdef".
const GUID = "30313233-3435-3637-3839-616263646566"

// Schema is one registered schema. Its version is its id.
type Schema struct {
	ID         int                        `json:"id"`
	Version    int                        `json:"version"`
	Subject    string                     `json:"subject"`
	Text       string                     `json:"schema"`
	Type       string                     `json:"schemaType,omitempty"`
	References []schemaregistry.Reference `json:"references,omitempty"`
}

// Server is safe for concurrent use.
type Server struct {
	URL string

	mu       sync.Mutex
	schemas  []Schema
	status   int
	requests []*http.Request
}

// Start runs a registry until the test ends.
func Start(t testing.TB) *Server {
	s, mux := &Server{}, http.NewServeMux()
	s.find(mux, "GET /schemas/ids/{id}", func(r *http.Request, _, known Schema) bool { return strconv.Itoa(known.ID) == r.PathValue("id") })
	s.find(mux, "GET /schemas/guids/{guid}", func(r *http.Request, _, known Schema) bool { return known.ID == 1 && r.PathValue("guid") == GUID })
	s.find(mux, "GET /subjects/{subject}/versions/{version}", func(r *http.Request, asked, known Schema) bool {
		return known.Subject == asked.Subject && strconv.Itoa(known.Version) == r.PathValue("version")
	})
	same := func(_ *http.Request, asked, known Schema) bool {
		return known.Subject == asked.Subject && known.Text == asked.Text
	}
	s.find(mux, "POST /subjects/{subject}", same)
	s.find(mux, register, same)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

const register = "POST /subjects/{subject}/versions"

func (s *Server) find(mux *http.ServeMux, pattern string, matches func(r *http.Request, asked, known Schema) bool) {
	mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		var asked Schema
		_ = json.NewDecoder(r.Body).Decode(&asked)
		asked.Subject = r.PathValue("subject")
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.requests = append(s.requests, r); s.status == Down {
			panic(http.ErrAbortHandler)
		} else if s.status != 0 {
			http.Error(w, "<html>no</html>", s.status)
			return
		}
		w.Header().Set("Content-Type", "application/vnd.schemaregistry.v1+json")
		i := slices.IndexFunc(s.schemas, func(known Schema) bool { return matches(r, asked, known) })
		if i < 0 && pattern == register {
			i = s.add(asked) - 1
		}
		if i < 0 {
			w.WriteHeader(http.StatusNotFound)
			_, _ = w.Write([]byte(`{"error_code":40403,"message":"Schema not found"}`))
			return
		}
		_ = json.NewEncoder(w).Encode(s.schemas[i])
	})
}

// Env points an app at this registry.
func (s *Server) Env() fx.Option { return app.Env(map[string]string{"SCHEMA_REGISTRY_URL": s.URL}) }

// Add registers a schema and returns its id. Ids count from 1.
func (s *Server) Add(schema Schema) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.add(schema)
}

func (s *Server) add(schema Schema) int {
	schema.ID, schema.Version = len(s.schemas)+1, len(s.schemas)+1
	s.schemas = append(s.schemas, schema)
	return schema.ID
}

// Schemas returns all that are registered.
func (s *Server) Schemas() []Schema {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.schemas)
}

// Fail answers every request with that HTTP status, until it is called with 0.
func (s *Server) Fail(status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status = status
}

// Requests returns those so far, failed ones too.
func (s *Server) Requests() []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}
