package console

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/headwater/headwater/internal/engine"
)

// erase takes the key from the body, which keeps it out of proxies' logs.
func (c *Console) erase(w http.ResponseWriter, r *http.Request) {
	var asked engine.Erasure
	if l, err := c.find(r.PathValue("group")); err != nil {
		answer(w, err, http.StatusNotFound)
	} else if len(l.Stores) == 0 {
		http.Error(w, "no listener in that group has state", http.StatusNotFound)
	} else if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes)).Decode(&asked); err != nil || len(asked.Key) == 0 {
		http.Error(w, "want JSON with a key in base64 that is not empty", http.StatusBadRequest)
	} else {
		answer(w, l.engine.Erase(r.Context(), asked), http.StatusServiceUnavailable)
	}
}

// listTopics names all that the listeners read and write, for whoever looks for a key in them.
func (c *Console) listTopics(w http.ResponseWriter, _ *http.Request) {
	topics := []string{}
	for _, l := range c.listeners {
		for _, topic := range l.Topics {
			topics = append(topics, l.fullName(topic))
		}
		for _, o := range l.outputs() {
			topics = append(topics, o.Topic)
		}
		if len(l.Stores) > 0 {
			topics = append(topics, l.fullName(l.Changelog()))
		}
	}
	slices.Sort(topics)
	WriteJSON(w, slices.Compact(topics))
}
