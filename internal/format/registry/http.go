package registry

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/headwater/headwater/internal/environ"
)

const (
	// requestTimeout is short because the record is retried instead, which holds no worker.
	requestTimeout = 3 * time.Second
	maxAnswerBytes = 16 << 20
)

// dial makes the client for the settings' addresses, and no request.
func dial(s settings, vars environ.Vars) (*sr.Client, error) {
	if strings.HasPrefix(s.URL[0], "mock:") {
		return sr.NewClient(sr.URLs("http://mock.invalid"), sr.HTTPClient(&http.Client{Transport: inProcess{NewMemory()}}))
	}
	config, err := s.tls()
	if err != nil {
		return nil, err
	}
	// Answers are cached, so requests are too rare to keep connections for.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true}
	return sr.NewClient(sr.URLs(s.URL...), sr.UserAgent("headwater"),
		sr.HTTPClient(&http.Client{Transport: refusals{transport}, Timeout: requestTimeout}),
		sr.PreReq(func(request *http.Request) error { return s.signIn(request, vars) }))
}

func (s settings) signIn(request *http.Request, vars environ.Vars) error {
	for name, value := range s.Headers {
		request.Header.Set(name, value)
	}
	if s.Username != "" {
		request.SetBasicAuth(s.Username, s.Password)
	} else if s.Token != "" {
		token, err := currentToken(vars)
		request.Header.Set("Authorization", "Bearer "+token)
		return err
	}
	return nil
}

// refusals makes errors of the answers that may come from a proxy or from one sick
// node. The client then tries the next address, and does not quote the body.
type refusals struct{ next http.RoundTripper }

type refusal struct {
	code   int
	status string
}

func (r refusal) Error() string { return r.status }

func (r refusals) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	code := response.StatusCode
	if code >= 500 || code == http.StatusUnauthorized || code >= 400 && !strings.Contains(response.Header.Get("Content-Type"), "json") {
		_ = response.Body.Close()
		return nil, refusal{code, response.Status}
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	return response, nil
}

// The codes with which a registry says that it lacks something.
const (
	codeNoSubject = 40401
	codeNoVersion = 40402
	codeNoSchema  = 40403
)

// lacks reports whether the registry itself has answered that there is no such thing.
func lacks(err error) bool {
	answer, ok := errors.AsType[*sr.ResponseError](err)
	return ok && answer.ErrorCode >= codeNoSubject && answer.ErrorCode <= codeNoSchema
}

// unknownPath reports whether a request was refused as one that the server does not have.
func unknownPath(err error) bool {
	var code int
	if answer, ok := errors.AsType[*sr.ResponseError](err); ok {
		code = answer.StatusCode
	} else if refused, ok := errors.AsType[refusal](err); ok {
		code = refused.code
	}
	return code == http.StatusBadRequest || code == http.StatusNotFound || code == http.StatusMethodNotAllowed || code == http.StatusNotImplemented
}
