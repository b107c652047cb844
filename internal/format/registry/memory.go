package registry

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/sr"
)

// Memory is the registry of SCHEMA_REGISTRY_URL=mock://. It serves the requests that
// this package makes, and checks neither schemas nor their compatibility.
type Memory struct {
	http.ServeMux

	mu      sync.Mutex
	schemas []sr.SubjectSchema
}

// NewMemory returns an empty registry.
func NewMemory() *Memory {
	m := &Memory{}
	m.handle("GET /schemas/ids/{id}", m.byID)
	m.HandleFunc("GET /schemas/ids/{id}/versions", m.usesOfID)
	m.handle("GET /subjects/{subject}/versions/{version}", m.byVersion)
	m.handle("POST /subjects/{subject}", func(r *http.Request) (sr.SubjectSchema, bool) { return m.find(same(posted(r))) })
	m.handle("POST /subjects/{subject}/versions", func(r *http.Request) (sr.SubjectSchema, bool) { return m.Add(posted(r)), true })
	m.HandleFunc("GET /subjects", m.subjects)
	m.HandleFunc("DELETE /subjects/{subject}", m.deleteSubject)
	return m
}

func (m *Memory) subjects(w http.ResponseWriter, _ *http.Request) {
	subjects := []string{}
	for _, s := range m.Schemas() {
		subjects = append(subjects, s.Subject)
	}
	slices.Sort(subjects)
	_ = json.NewEncoder(w).Encode(slices.Compact(subjects))
}

func (m *Memory) deleteSubject(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.schemas = slices.DeleteFunc(m.schemas, func(s sr.SubjectSchema) bool { return s.Subject == r.PathValue("subject") })
	_ = json.NewEncoder(w).Encode([]int{})
}

func (m *Memory) handle(pattern string, answer func(*http.Request) (sr.SubjectSchema, bool)) {
	m.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/vnd.schemaregistry.v1+json")
		if schema, found := answer(r); found {
			_ = json.NewEncoder(w).Encode(schema)
			return
		}
		w.WriteHeader(http.StatusNotFound)
		_ = json.NewEncoder(w).Encode(sr.ResponseError{ErrorCode: codeNoSchema, Message: "Schema not found"})
	})
}

func posted(r *http.Request) sr.SubjectSchema {
	schema := sr.SubjectSchema{Subject: r.PathValue("subject")}
	_ = json.NewDecoder(r.Body).Decode(&schema.Schema)
	return schema
}

func same(a sr.SubjectSchema) func(sr.SubjectSchema) bool {
	return func(b sr.SubjectSchema) bool {
		return a.Subject == b.Subject && a.Schema.Schema == b.Schema.Schema && slices.Equal(a.References, b.References)
	}
}

// byID prefers a schema of the subject that is asked for, which is in any context
// unless it names one, to another in that subject's context.
func (m *Memory) byID(r *http.Request) (sr.SubjectSchema, bool) {
	id, _ := strconv.Atoi(r.PathValue("id"))
	subject := r.URL.Query().Get("subject")
	if schema, found := m.find(func(s sr.SubjectSchema) bool {
		return s.ID == id && subject != "" && (s.Subject == subject || strings.TrimPrefix(s.Subject, qualifierOf(s.Subject)) == subject)
	}); found {
		return schema, true
	}
	return m.find(func(s sr.SubjectSchema) bool { return s.ID == id && qualifierOf(s.Subject) == qualifierOf(subject) })
}

func (m *Memory) usesOfID(w http.ResponseWriter, r *http.Request) {
	uses := []sr.SubjectVersion{}
	if schema, found := m.byID(r); found {
		uses = append(uses, sr.SubjectVersion{Subject: schema.Subject, Version: schema.Version})
	}
	_ = json.NewEncoder(w).Encode(uses)
}

func (m *Memory) byVersion(r *http.Request) (sr.SubjectSchema, bool) {
	version := r.PathValue("version")
	return m.find(func(s sr.SubjectSchema) bool {
		return s.Subject == r.PathValue("subject") && (version == "latest" || version == strconv.Itoa(s.Version))
	})
}

// find returns the latest schema that matches.
func (m *Memory) find(matches func(sr.SubjectSchema) bool) (sr.SubjectSchema, bool) {
	for _, schema := range slices.Backward(m.Schemas()) {
		if matches(schema) {
			return schema, true
		}
	}
	return sr.SubjectSchema{}, false
}

// Add registers a schema unless its subject has it. Ids count from 1 in each context,
// and versions in each subject.
func (m *Memory) Add(schema sr.SubjectSchema) sr.SubjectSchema {
	m.mu.Lock()
	defer m.mu.Unlock()
	schema.ID, schema.Version = 1, 1
	for _, known := range m.schemas {
		if same(schema)(known) {
			return known
		}
		if qualifierOf(known.Subject) == qualifierOf(schema.Subject) {
			schema.ID++
		}
		if known.Subject == schema.Subject {
			schema.Version++
		}
	}
	m.schemas = append(m.schemas, schema)
	return schema
}

// Schemas returns all that are registered, oldest first.
func (m *Memory) Schemas() []sr.SubjectSchema {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.schemas)
}

// inProcess takes requests to a handler without a network.
type inProcess struct{ handler http.Handler }

func (p inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	w := &answer{header: http.Header{}, code: http.StatusOK}
	p.handler.ServeHTTP(w, request.Clone(request.Context()))
	return &http.Response{StatusCode: w.code, Header: w.header, Body: io.NopCloser(w), Request: request}, nil
}

// answer stands in for httptest's recorder, which would link package testing into services.
type answer struct {
	bytes.Buffer
	header http.Header
	code   int
}

func (a *answer) Header() http.Header { return a.header }

func (a *answer) WriteHeader(code int) { a.code = code }
