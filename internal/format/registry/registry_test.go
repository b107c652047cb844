package registry_test

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/environ"
	"github.com/headwater/headwater/internal/format/registry"
	"github.com/headwater/headwater/internal/format/registry/registrytest"
	"github.com/headwater/headwater/internal/plan/topology"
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

func TestTokenIsSentAndItsFileReadAgain(t *testing.T) {
	server, file := registrytest.Start(t), filepath.Join(t.TempDir(), "token")
	id := server.Add(registrytest.Schema{Text: `"int"`})
	var r *registry.Registry
	for i, token := range []string{"first", "second"} {
		err := os.WriteFile(file, []byte(token+"\n"), 0o600)
		if err == nil && r == nil {
			r, err = open("URL="+server.URL, "TOKEN_FILE="+file, "HEADERS=target-sr-cluster:lsrc-1")
		}
		if err != nil {
			t.Fatal(err)
		}
		if _, err := fetch(r, id); err != nil {
			t.Fatal(err)
		}
		if h := server.Requests()[i].Header; h.Get("Authorization") != "Bearer "+token || h.Get("Target-Sr-Cluster") != "lsrc-1" {
			t.Errorf("the headers are %v", h)
		}
	}
}

func TestRegistryWithItsOwnAuthorityIsTrustedOnlyWithIt(t *testing.T) {
	server, file := httptest.NewTLSServer(registry.NewMemory()), filepath.Join(t.TempDir(), "ca.pem")
	defer server.Close()
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for setting, want := range map[string]string{"TLS_CA_FILE=" + file: "has no schema 1", "CONTEXT=.": "certificate"} {
		r, err := open("URL="+server.URL, setting)
		if err == nil {
			_, err = fetch(r, 1)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %s: %v", setting, err)
		}
	}
}

// Before 8.0, a registry does not say in which context it has found an id.
func TestReferenceIsFetchedFromTheContextOfAnOlderRegistry(t *testing.T) {
	answers := map[string]string{
		"/schemas/ids/1":                  `{"schema":"\"Inner\"","references":[{"name":"Inner","subject":"inner","version":1}]}`,
		"/schemas/ids/1/versions":         `[{"subject":":.eu:orders-value","version":1}]`,
		"/subjects/inner/versions/1":      `{"schema":"wrong"}`,
		"/subjects/:.eu:inner/versions/1": `{"schema":"right"}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write([]byte(answers[r.URL.Path])) }))
	defer server.Close()
	r, err := open("URL=" + server.URL)
	if err != nil {
		t.Fatal(err)
	}
	if schema, err := fetch(r, 1); err != nil || schema.References[0].Schema != "right" {
		t.Errorf("got %v, %v", schema, err)
	}
}

func TestGUIDIsNotJudgedDuringAnOutage(t *testing.T) {
	server := registrytest.StartWithoutGUIDs(t)
	server.Fail(http.StatusNotFound)
	r, err := open("URL=" + server.URL)
	if err != nil {
		t.Fatal(err)
	}
	writers := registry.NewWriters(r, func(registry.Schema) (bool, error) { return true, nil })
	if _, err := writers.Get(codec.Place{}, registry.Ref{GUID: registrytest.GUID}); !registry.Unavailable(err) {
		t.Errorf("the error is %v", err)
	}
}
