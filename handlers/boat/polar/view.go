package polar

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"sync"
)

// view is the service that keeps a replica's copy of the diagram, for HTTP.
type view struct {
	mu      sync.Mutex
	diagram Diagram
}

func newView(mux *http.ServeMux) *view {
	v := &view{diagram: Diagram{}}
	for _, file := range Files() {
		mux.Handle("GET /"+file.Name, v.serve(file))
	}
	return v
}

// Update replaces a bin's cell.
func (v *view) Update(_ context.Context, c Cell) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.diagram[c.Bin] = c
	return nil
}

func (v *view) serve(file File) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		v.mu.Lock()
		diagram := maps.Clone(v.diagram)
		v.mu.Unlock()
		var body bytes.Buffer
		if err := file.Write(diagram, &body); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", file.ContentType)
		w.Header().Set("Cache-Control", "no-cache")
		_, _ = body.WriteTo(w)
	}
}
