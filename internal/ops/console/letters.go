package console

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/ops/letters"
)

const (
	lettersPerPage = 20
	// settleTimeout bounds a replay. What is left then is still pending.
	settleTimeout = 5 * time.Minute
)

// listing is a page of pending dead letters, the newest first.
type listing struct {
	Letters []letter `json:"letters"`
	// Total counts all pages, of which Skipped letters come before this one.
	Total   int `json:"total"`
	Skipped int `json:"skipped"`
	PerPage int `json:"perPage"`
	// Ends are those of the topic's partitions, so that a later request can mean the same letters.
	Ends map[int32]int64 `json:"ends"`
}

type letter struct {
	ID      letters.ID `json:"id"`
	Time    time.Time  `json:"time"`
	Key     string     `json:"key"`
	Cause   string     `json:"cause"`
	Message string     `json:"message"`
	Value   string     `json:"value"`
	// Undecoded says why Value is the record's bytes, although the listener has a format.
	Undecoded string `json:"undecoded"`
}

// choice is the letters with those ids, or else all before Ends that have the cause, if one is given.
type choice struct {
	IDs   []letters.ID    `json:"ids"`
	Cause *string         `json:"cause"`
	Ends  map[int32]int64 `json:"ends"`
	// Count is what the operator has confirmed.
	Count int `json:"count"`
}

func (p pending) withCause(cause *string) []letters.Entry {
	return slices.DeleteFunc(slices.Clone(p.entries), func(e letters.Entry) bool { return cause != nil && e.Cause() != *cause })
}

// lettersFor answers the request itself if it returns nil.
func (c *Console) lettersFor(w http.ResponseWriter, r *http.Request) *deadLetters {
	if l := c.listener(r.PathValue("group")); l != nil {
		// Behind a load balancer, this may be the first request that this replica gets.
		ctx, cancel := context.WithTimeout(r.Context(), askTimeout)
		defer cancel()
		g, _ := l.group.get(ctx, c.polls, l.askGroup)
		for _, topic := range l.deadLetterTopics(g) {
			if l.cluster.Prefix+topic == r.PathValue("topic") {
				return c.deadLettersOf(l, topic)
			}
		}
	}
	http.Error(w, "no listener in that group has that dead-letter topic", http.StatusNotFound)
	return nil
}

func (c *Console) listLetters(w http.ResponseWriter, r *http.Request) {
	d := c.lettersFor(w, r)
	if d == nil {
		return
	}
	var cause *string
	if query := r.URL.Query(); query.Has("cause") {
		cause = new(query.Get("cause"))
	}
	skip, _ := strconv.Atoi(r.FormValue("skip"))
	ctx, cancel := context.WithTimeout(r.Context(), 2*askTimeout)
	defer cancel()
	if page, err := d.list(ctx, cause, skip); err != nil {
		http.Error(w, kafka.Explain(err).Error(), http.StatusBadGateway)
	} else {
		WriteJSON(w, page)
	}
}

func (d *deadLetters) list(ctx context.Context, cause *string, skip int) (listing, error) {
	p, err := d.update(ctx)
	entries := p.withCause(cause)
	page := listing{Letters: []letter{}, Total: len(entries), PerPage: lettersPerPage, Ends: p.ends}
	if err != nil || len(entries) == 0 {
		return page, err
	}
	page.Skipped = max(0, min(skip, len(entries)-1)) / lettersPerPage * lettersPerPage
	entries = entries[page.Skipped:min(page.Skipped+lettersPerPage, len(entries))]
	topic, err := d.open(ctx)
	if err != nil {
		return page, err
	}
	const limit = 4000
	shown, values := map[letters.ID]letter{}, decoder{router: d.router, limit: limit}
	err = topic.Visit(ctx, entries, func(l letters.Letter) {
		value, undecoded := values.decode(l)
		shown[l.ID] = letter{l.ID, l.Time(), printable(l.Record.Key, limit), printable([]byte(l.Failure.Cause), limit), printable([]byte(l.Failure.Message), limit), value, undecoded}
	})
	for _, e := range entries {
		if l, found := shown[e.ID]; found {
			page.Letters = append(page.Letters, l)
		}
	}
	return page, err
}

func (c *Console) settleLetters(dismiss bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var chosen choice
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes)).Decode(&chosen); err != nil || chosen.Count < 1 {
			http.Error(w, "want JSON with the letters' ids, and their count to confirm", http.StatusBadRequest)
			return
		}
		d := c.lettersFor(w, r)
		if d == nil {
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), settleTimeout)
		defer cancel()
		defer context.AfterFunc(c.polls.open, cancel)()
		done, err := d.settle(ctx, chosen, dismiss)
		if _, miscounted := errors.AsType[letters.CountError](err); miscounted {
			http.Error(w, err.Error(), http.StatusConflict)
		} else if err != nil {
			http.Error(w, kafka.Explain(err).Error(), http.StatusBadGateway)
		} else {
			WriteJSON(w, done)
		}
	}
}

func (d *deadLetters) settle(ctx context.Context, chosen choice, dismiss bool) (done int, _ error) {
	ids := chosen.IDs
	if len(ids) == 0 {
		p, err := d.update(ctx)
		if err != nil {
			return 0, err
		}
		for _, e := range p.withCause(chosen.Cause) {
			if e.Offset < chosen.Ends[e.Partition] {
				ids = append(ids, e.ID)
			}
		}
	}
	// A selection without ids would mean all.
	if len(ids) == 0 {
		return 0, letters.CountError{Confirmed: chosen.Count}
	}
	topic, err := d.open(ctx)
	if err != nil {
		return 0, err
	}
	outcome, err := topic.Settle(ctx, letters.Request{Selection: letters.Selection{IDs: ids, Group: d.group}, Dismiss: dismiss, Count: chosen.Count})
	return outcome.Done, err
}
