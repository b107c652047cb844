package console

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/state/store"
)

// keyState is the first of a key's committed entries.
type keyState struct {
	Entries []entry `json:"entries"`
	Total   int     `json:"total"`
}

type entry struct {
	Store string `json:"store"`
	Field string `json:"field"`
	Value string `json:"value"`
}

// lookUp takes the key from the body, which keeps it out of proxies' logs.
func (c *Console) lookUp(w http.ResponseWriter, r *http.Request) {
	const maxEntries, limit = 200, 4000
	var asked struct{ Key string }
	l := c.listener(r.PathValue("group"))
	if l == nil || len(l.Stores) == 0 {
		http.Error(w, "no listener in that group has state", http.StatusNotFound)
		return
	} else if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes)).Decode(&asked); err != nil || asked.Key == "" {
		http.Error(w, "want JSON with a key that is not empty", http.StatusBadRequest)
		return
	}
	found, err := l.engine.Lookup(r.Context(), asked.Key)
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	state := keyState{Entries: []entry{}, Total: len(found)}
	for _, f := range found[:min(len(found), maxEntries)] {
		state.Entries = append(state.Entries, entry{f.Store, printable(append([]byte{}, f.Field...), limit), printable(l.readable(f), limit)})
	}
	WriteJSON(w, state)
}

// readable returns an entry as JSON, or else as it is stored.
func (l *watched) readable(f store.Found) []byte {
	if i := slices.IndexFunc(l.Stores, func(s *plan.Store) bool { return s.Name == f.Store }); i >= 0 && l.Codecs[i].JSON != nil && !json.Valid(f.Data) {
		if decoded, err := l.Codecs[i].JSON(f.Data); err == nil {
			return decoded
		}
	}
	return f.Data
}
