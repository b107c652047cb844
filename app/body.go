package app

import (
	"io"
	"net/http"
	"time"
)

// bodyPatience is how long a request's body may stand still.
const bodyPatience = 10 * time.Second

// boundBodies ends a request whose body stops coming. A limit on the whole would cut a long upload short.
func boundBodies(next http.Handler, patience time.Duration) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength != 0 {
			body := &boundBody{r.Body, http.NewResponseController(w), patience, false}
			body.extend()
			r = r.WithContext(r.Context())
			r.Body = body
		}
		next.ServeHTTP(w, r)
	})
}

type boundBody struct {
	io.ReadCloser
	connection *http.ResponseController
	patience   time.Duration
	ended      bool
}

// extend does nothing after the end, when a deadline would cancel the request's context.
func (b *boundBody) extend() {
	if !b.ended {
		_ = b.connection.SetReadDeadline(time.Now().Add(b.patience))
	}
}

func (b *boundBody) Read(p []byte) (int, error) {
	b.extend()
	n, err := b.ReadCloser.Read(p)
	if b.ended = b.ended || err == io.EOF; b.ended { //nolint:errorlint // A reader does not wrap it.
		_ = b.connection.SetReadDeadline(time.Time{})
	}
	return n, err
}
