// Package replica asks a running service for what only its replicas know or can do, through the console of any one of them.
//
// It imports none of the command's other packages.
package replica

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/headwater/headwater/internal/environ"
)

const maxAnswerBytes = 64 << 20

// ErrNoConsole says how to name one.
var ErrNoConsole = errors.New("give the HTTP address of any replica with --console or CONSOLE_URL, and set CONSOLE_TOKEN as the service does")

// Console is that of one replica, which passes requests on to the others.
type Console struct {
	base   *url.URL
	token  string
	client http.Client
}

// New takes the address from CONSOLE_URL if it is empty, and fails with [ErrNoConsole] if that is too.
func New(address string, timeout time.Duration) (*Console, error) {
	var settings struct {
		URL   string
		Token string `secret:"true"`
	}
	if err := errors.Join(environ.Read().Load("CONSOLE", &settings)...); err != nil {
		return nil, err
	}
	if address == "" {
		address = strings.TrimSpace(settings.URL)
	}
	if address == "" || strings.TrimSpace(settings.Token) == "" {
		return nil, ErrNoConsole
	} else if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(strings.TrimSuffix(strings.TrimSuffix(address, "/"), "/console"))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("--console or CONSOLE_URL: want HOST:PORT or a URL, such as http://localhost:8080")
	}
	// The token goes to that address alone.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Console{base, strings.TrimSpace(settings.Token), http.Client{Timeout: timeout, CheckRedirect: stay}}, nil
}

// Refusal is an answer with a status of 300 or more.
type Refusal struct {
	Status int
	Text   string
}

func (r Refusal) Error() string {
	return fmt.Sprintf("the console answers %d %s: %.1000s", r.Status, http.StatusText(r.Status), r.Text)
}

// Get asks for a path under /console/.
func Get[T any](ctx context.Context, c *Console, path ...string) (T, error) {
	return ask[T](ctx, c, http.MethodGet, nil, path)
}

// Post sends a body as JSON to a path under /console/.
func Post[T, B any](ctx context.Context, c *Console, body B, path ...string) (answer T, _ error) {
	data, err := json.Marshal(body)
	if err != nil {
		return answer, err
	}
	return ask[T](ctx, c, http.MethodPost, data, path)
}

func ask[T any](ctx context.Context, c *Console, method string, body []byte, path []string) (answer T, _ error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base.JoinPath("console").JoinPath(path...).String(), bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := c.client.Do(request)
	if err != nil {
		return answer, fmt.Errorf("asking the console at %s: %w", c.base.Host, errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	switch data, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)); {
	case err != nil:
		return answer, fmt.Errorf("asking the console at %s: %w", c.base.Host, err)
	case response.StatusCode >= http.StatusMultipleChoices:
		return answer, Refusal{response.StatusCode, strings.TrimSpace(string(data))}
	case len(data) > 0 && json.Unmarshal(data, &answer) != nil:
		return answer, fmt.Errorf("what answers at %s is not a service's console", c.base.Host)
	}
	return answer, nil
}
