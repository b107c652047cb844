// Package registrytest is a small Schema Registry on loopback that can be made to
// fail. Only tests may import it.
package registrytest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/format/registry"
)

// Down, given to [Server.Fail], drops connections without an answer.
const Down = -1

// GUID is that of the first schema. Its bytes are those of "0123456789abcdef".
const GUID = "30313233-3435-3637-3839-616263646566"

// Schema is one to register. Its subject may start with a context, as in ":.eu:orders".
type Schema struct {
	Subject, Text string
	Language      registry.Language
	References    []Reference
}

// Reference names a version of a subject.
type Reference = sr.SchemaReference

// Server is safe for concurrent use.
type Server struct {
	URL string

	memory   *registry.Memory
	mu       sync.Mutex
	status   int
	requests []*http.Request
}

// Start runs a registry until the test ends.
func Start(t testing.TB) *Server {
	s := StartWithoutGUIDs(t)
	s.memory.HandleFunc("GET /schemas/guids/"+GUID, func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(s.Schemas()[0])
	})
	return s
}

// StartWithoutGUIDs runs one that, like those before 8.0, has no lookup by GUID.
func StartWithoutGUIDs(t testing.TB) *Server {
	s := &Server{memory: registry.NewMemory()}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, r.Clone(r.Context()))
	status := s.status
	s.mu.Unlock()
	switch status {
	case 0:
		s.memory.ServeHTTP(w, r)
	case Down:
		panic(http.ErrAbortHandler)
	default:
		http.Error(w, "<html>no</html>", status)
	}
}

// Env points an app at this registry.
func (s *Server) Env() fx.Option { return app.Env(map[string]string{"SCHEMA_REGISTRY_URL": s.URL}) }

// Add registers a schema and returns its id. Ids count from 1 in each context, and
// versions in each subject.
func (s *Server) Add(schema Schema) int {
	return s.memory.Add(sr.SubjectSchema{
		Subject: schema.Subject, Schema: sr.Schema{Schema: schema.Text, Type: schema.Language, References: schema.References},
	}).ID
}

// Schemas returns all that are registered.
func (s *Server) Schemas() []sr.SubjectSchema { return s.memory.Schemas() }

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
