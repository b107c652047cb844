// Package registry is the app's one client of a Confluent Schema Registry, and the
// framing that refers to its schemas.
//
// It may import topology and codec. Only the formats that need it import it.
package registry

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/rest"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/topology"
)

// settings are the SCHEMA_REGISTRY_* variables.
type settings struct {
	URL          string `required:"true"`
	Username     string `secret:"true"`
	Password     string `secret:"true"`
	TLSCAFile    string `envconfig:"TLS_CA_FILE"`
	TLSCertFile  string `envconfig:"TLS_CERT_FILE"`
	TLSKeyFile   string `envconfig:"TLS_KEY_FILE"`
	AutoRegister bool   `split_words:"true" default:"true"`
}

// Registry is safe for concurrent use.
type Registry struct {
	Client       schemaregistry.Client
	AutoRegister bool

	// mu lets one request through at a time, so that the workers behind a failed
	// one do not each wait for a timeout.
	mu       sync.Mutex
	failed   error
	failedAt time.Time
}

// Open returns the app's registry. It makes no request.
func Open(env *topology.Environment) (*Registry, error) {
	return topology.Shared(env, func() (*Registry, error) {
		var s settings
		if err := errors.Join(env.Vars.Load("SCHEMA_REGISTRY", &s)...); err != nil {
			return nil, err
		}
		for address := range strings.SplitSeq(s.URL, ",") {
			u, err := url.Parse(strings.TrimSpace(address))
			if err != nil || u.User != nil || u.Scheme != "mock" && (u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
				return nil, errors.New("SCHEMA_REGISTRY_URL: want http://HOST:PORT or https://HOST:PORT; credentials go in SCHEMA_REGISTRY_USERNAME and _PASSWORD")
			}
		}
		if s.Username == "" && s.Password != "" {
			return nil, errors.New("SCHEMA_REGISTRY_USERNAME: required, because SCHEMA_REGISTRY_PASSWORD is set")
		} else if (s.TLSCertFile == "") != (s.TLSKeyFile == "") {
			return nil, errors.New("SCHEMA_REGISTRY_TLS_CERT_FILE and SCHEMA_REGISTRY_TLS_KEY_FILE: set both or neither")
		}
		config := schemaregistry.NewConfig(strings.TrimSpace(s.URL))
		if s.Username != "" {
			config = schemaregistry.NewConfigWithBasicAuthentication(config.SchemaRegistryURL, s.Username, s.Password)
		}
		config.SslCaLocation, config.SslCertificateLocation, config.SslKeyLocation = s.TLSCAFile, s.TLSCertFile, s.TLSKeyFile
		// The record is retried instead, which holds no worker.
		config.MaxRetries, config.ConnectionTimeoutMs, config.RequestTimeoutMs = 0, 3000, 3000
		client, err := schemaregistry.NewClient(config)
		if err != nil {
			return nil, fmt.Errorf("SCHEMA_REGISTRY_TLS_*: %w", err)
		}
		if config.HTTPClient != nil {
			config.HTTPClient.Transport = refusals{config.HTTPClient.Transport}
		}
		return &Registry{Client: client, AutoRegister: s.AutoRegister}, nil
	})
}

// refusals makes errors of the answers that may come from a proxy or from one sick
// node. The client then tries the next address, and does not report only that the
// body is not JSON.
type refusals struct{ next http.RoundTripper }

func (r refusals) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if code := response.StatusCode; code >= 500 || code >= 400 && !strings.Contains(response.Header.Get("Content-Type"), "json") {
		_ = response.Body.Close()
		return nil, errors.New(response.Status)
	}
	return response, nil
}

// Cache keeps answers for good, because a schema's id never changes. It holds no
// more than the registry does.
type Cache[K comparable, V any] struct{ values sync.Map }

// Get returns the cached value, or else asks. An error from ask is the registry's
// unless it is [Final].
func (c *Cache[K, V]) Get(r *Registry, key K, ask func() (V, error)) (value V, err error) {
	if cached, ok := c.values.Load(key); ok {
		return cached.(V), nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if cached, ok := c.values.Load(key); ok {
		return cached.(V), nil
	} else if r.failed != nil && time.Since(r.failedAt) < 250*time.Millisecond {
		return value, r.failed
	}
	if value, err = ask(); err == nil {
		c.values.Store(key, value)
	} else if _, final := errors.AsType[Final](err); !final {
		r.failed, r.failedAt = codec.Unavailable(fmt.Errorf("the schema registry: %w", err)), time.Now()
		err = r.failed
	}
	return value, err
}

// Final is an answer that speaks against the record.
type Final struct{ Err error }

func (f Final) Error() string { return f.Err.Error() }

// Schema asks for the schema that a record refers to.
func (r *Registry) Schema(ref Ref) (info schemaregistry.SchemaInfo, err error) {
	const schemaNotFound = 40403
	if ref.GUID != "" {
		info, err = r.Client.GetByGUID(ref.GUID)
	} else {
		// With no subject, so that it works for retry and dead-letter topics too.
		info, err = r.Client.GetBySubjectAndID("", ref.ID)
	}
	if answer, ok := errors.AsType[*rest.Error](err); ok && answer.Code == schemaNotFound || err != nil && r.mock() {
		err = Final{fmt.Errorf("the registry has no schema %v", ref)}
	}
	return info, err
}

func (r *Registry) mock() bool {
	return strings.HasPrefix(r.Client.Config().SchemaRegistryURL, "mock:")
}

// Subject names a topic's schemas as Confluent's serializers do by default.
func Subject(at codec.Place) string { return at.Topic + "-" + part(at) }

func part(at codec.Place) string {
	if at.Key {
		return "key"
	}
	return "value"
}
