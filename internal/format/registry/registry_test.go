package registry_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/environ"
	"github.com/headwater/headwater/internal/format/registry"
	"github.com/headwater/headwater/internal/format/registry/registrytest"
	"github.com/headwater/headwater/internal/topology"
)

// open takes settings as NAME=VALUE, without their prefix.
func open(settings ...string) (*registry.Registry, error) {
	vars := environ.Vars{}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		vars["SCHEMA_REGISTRY_"+name] = value
	}
	return registry.Open(&topology.Environment{Vars: vars}, codec.Registration{})
}

// fetch returns the schema with that id, for a record on the topic orders.
func fetch(r *registry.Registry, id int) (registry.Schema, error) {
	return registry.NewWriters(r, func(s registry.Schema) (registry.Schema, error) { return s, nil }).Get(codec.Place{Topic: "orders"}, registry.Ref{ID: id})
}

func TestMistakesAreNamedWithoutSecrets(t *testing.T) {
	const url = "URL=https://127.0.0.1:1"
	for _, c := range [][]string{
		{"TOKEN", url, "USERNAME=ada", "TOKEN=hunter2"},
		{"TOKEN_FILE", url, "TOKEN_FILE=hunter2"},
		{"CONTEXT", url, "CONTEXT=a/b"},
		{"HEADERS", url, "HEADERS=hunter2"},
		{"URL", "URL=127.0.0.1:1"},
		{"URL", "URL=https://ada:hunter2@127.0.0.1:1"},
		{"URL", "URL=https://ada:hunter2%@127.0.0.1:1"},
		{"URL", url + ",ftp://127.0.0.1:1"},
		{"USERNAME", url, "PASSWORD=hunter2"},
		{"AUTO_REGISTER", url, "AUTO_REGISTER=hunter2"},
		{"TLS_KEY_FILE", url, "TLS_CERT_FILE=cert.pem"},
		{"TLS_", url, "TLS_CA_FILE=missing.pem", "USERNAME=ada", "PASSWORD=hunter2"},
	} {
		_, err := open(c[1:]...)
		if err == nil || !strings.Contains(err.Error(), "SCHEMA_REGISTRY_"+c[0]) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v: %v", c[1:], err)
		}
	}
}

func TestCredentialsAreSentAndNotPrinted(t *testing.T) {
	server := registrytest.Start(t)
	server.Fail(http.StatusUnauthorized)
	r, err := open("URL="+server.URL, "USERNAME=ada", "PASSWORD=hunter2:@/")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := fetch(r, 1); err == nil || !strings.Contains(err.Error(), "401 Unauthorized") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the error is %v", err)
	}
	if user, password, _ := server.Requests()[0].BasicAuth(); user != "ada" || password != "hunter2:@/" {
		t.Errorf("it signed in as %q with %q", user, password)
	}
}

func TestSecondAddressAnswersForTheFirst(t *testing.T) {
	for _, status := range []int{registrytest.Down, http.StatusServiceUnavailable} {
		first, second := registrytest.Start(t), registrytest.Start(t)
		first.Fail(status)
		r, err := open("URL=" + first.URL + ", " + second.URL)
		if err != nil {
			t.Fatal(err)
		}
		if info, err := fetch(r, second.Add(registrytest.Schema{Text: `"int"`})); err != nil || info.Text != `"int"` {
			t.Errorf("after status %d: %v, %v", status, info, err)
		}
	}
}
