package influx

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"go.uber.org/fx"
)

const (
	requestTimeout = 30 * time.Second
	maxAnswerBytes = 64 << 10
)

// client speaks InfluxDB's HTTP API. It is safe for concurrent use.
type client struct {
	http *http.Client
	// base holds no credentials, since errors quote it.
	base                         url.URL
	database, username, password string
}

func newClient(s Settings, lifecycle fx.Lifecycle) *client {
	c := &client{base: *s.URL.url, database: strings.TrimSpace(s.Database), http: &http.Client{
		Timeout: requestTimeout,
		// A redirected POST becomes a GET, and loses its points.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	inURL, _ := c.base.User.Password()
	c.username, c.password = cmp.Or(strings.TrimSpace(s.Username), c.base.User.Username()), cmp.Or(s.Password, inURL)
	c.base.User = nil
	lifecycle.Append(fx.StopHook(c.http.CloseIdleConnections))
	return c
}

// write stores lines, and creates the database if it is missing.
func (c *client) write(ctx context.Context, lines []byte) error {
	write := func() error { return c.post(ctx, "write", url.Values{"db": {c.database}}, lines, http.StatusNoContent) }
	err := write()
	if answer, ok := errors.AsType[*rejection](err); !ok || !answer.noDatabase() {
		return err
	}
	name := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(c.database)
	if err := c.post(ctx, "query", url.Values{"q": {`CREATE DATABASE "` + name + `"`}}, nil, http.StatusOK); err != nil {
		return fmt.Errorf("create the missing INFLUX_DATABASE %q: %w", c.database, err)
	}
	return write()
}

// post returns a *rejection for any answer but a clean one with the wanted status.
func (c *client) post(ctx context.Context, path string, query url.Values, body []byte, want int) error {
	u := c.base.JoinPath(path)
	u.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, u.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	if c.username != "" || c.password != "" {
		request.SetBasicAuth(c.username, c.password)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return fmt.Errorf("no answer from InfluxDB; check INFLUX_URL: %w", err)
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct {
		Error   string
		Results []struct{ Error string }
	}
	// A body that is not InfluxDB's JSON leaves the status to speak for itself.
	_ = json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&answer)
	for _, result := range answer.Results {
		answer.Error = cmp.Or(answer.Error, result.Error)
	}
	if response.StatusCode == want && answer.Error == "" {
		return nil
	}
	return &rejection{status: response.StatusCode, message: answer.Error}
}
