package child

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
)

// StatusError is any other answer than 200.
type StatusError int

func (e StatusError) Error() string { return fmt.Sprint(int(e), " ", http.StatusText(int(e))) }

// Get decodes the JSON with which the child at that address answers.
func Get[T any](ctx context.Context, addr, path string, into *T) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+addr+path, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %w", path, StatusError(response.StatusCode))
	}
	return json.NewDecoder(response.Body).Decode(into)
}
