package app_test

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
)

type shopSettings struct {
	User     string `envconfig:"USER"`
	Currency string `default:"EUR"`
	Token    string `required:"true"`
	PIN      int
	Strict   bool
	Grace    time.Duration `default:"1m"`
	Regions  []string
	Mirrors  map[string]string
	Labels   map[string]string
	Database struct {
		URL      url.URL
		MaxConns int `split_words:"true" default:"4"`
	}
}

func (s shopSettings) Validate() error {
	if s.Currency == "XXX" {
		return errors.New("SHOP_CURRENCY is no currency")
	}
	return nil
}

func load(t *testing.T, env map[string]string) (got shopSettings, err error) {
	t.Helper()
	all := map[string]string{"KAFKA_BROKERS": harness.FreeAddr(t), "HTTP_ADDR": "off", "LOG_LEVEL": "error"}
	for name, value := range env {
		all[name] = value
	}
	err = app.RunContext(t.Context(), app.Env(all), fx.Module("shop", app.Settings[shopSettings]("SHOP")),
		app.Job(func(_ context.Context, s shopSettings) error { got = s; return nil }))
	return got, err
}

func TestSettingsAreReadAsPeopleTypeThem(t *testing.T) {
	got, err := load(t, map[string]string{
		"KAFKA_BROKERS":        " PLAINTEXT://" + harness.FreeAddr(t) + " , " + harness.FreeAddr(t) + ",\r\n",
		"KAFKA_PORT":           "tcp://injected-by-kubernetes:9092",
		"KAFKA_GROUP_PROTOCOL": "Classic ",
		"LOG_LEVEL":            "ERROR",
		"SHUTDOWN_TIMEOUT":     "",
		"USER":                 "not the shop's",
		"SHOP_CURRENCY":        "",
		"SHOP_TOKEN":           " spaces count ",
		"SHOP_PIN":             " 42\r",
		"SHOP_STRICT":          "tRue",
		"SHOP_REGIONS":         "eu, us,",
		"SHOP_MIRRORS":         "eu:https://eu.example:8443, us: b",
		"SHOP_LABELS":          `{"a":"x,y"}`,
		"SHOP_DATABASE_URL":    "postgres://db.example/shop",
	})
	if err != nil {
		t.Fatal(err)
	}
	want := shopSettings{
		Currency: "EUR", Token: " spaces count ", PIN: 42, Strict: true, Grace: time.Minute, Regions: []string{"eu", "us"},
		Mirrors: map[string]string{"eu": "https://eu.example:8443", "us": "b"}, Labels: map[string]string{"a": "x,y"},
	}
	want.Database.URL, want.Database.MaxConns = url.URL{Scheme: "postgres", Host: "db.example", Path: "/shop"}, 4
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestEveryMistakeIsReportedAtOnceByNameAndWithoutSecrets(t *testing.T) {
	mistakes := map[string][2]string{
		"KAFKA_BROKERS":                     {"user:s3cret-1@host:9092", "HOST:PORT"},
		"KAFKA_SESSION_TIMEOUT":             {"45", "such as 30s"},
		"KAFKA_GROUP_PROTOCOL":              {"eager", "classic, consumer"},
		"KAFKA_PROPERTY_ENABLE_AUTO_COMMIT": {"true", "not finished"},
		"KAFKA_PROPERTY_TOPIC_ACKS":         {"1", "could be lost"},
		"KAFKA_PROPERTY_FETCH_MAXX_BYTES":   {"1", `"fetch.maxx.bytes"`},
		"KAFKA_PROPERTY_SECURITY_PROTOCOL":  {"s3cret-2", `property "security.protocol"`},
		"KAFKA_TLS_CA_FILE":                 {"s3cret-5", "no such file"},
		"KAFKA_SASL_MECHANISM":              {"", "required with a SASL username"},
		"KAFKA_SASL_PASSWORD_FILE":          {"s3cret-6", "no such file"},
		"KAFKA_EU_BROKERS":                  {"SSL://127.0.0.1:1", "no protocol"},
		"HTTP_ADDR":                         {"8080", ":PORT"},
		"LOG_LEVEL":                         {"loud", "debug, info"},
		"WORKERS":                           {"0", "between 1 and"},
		"SHOP_TOKEN":                        {" ", "required"},
		"SHOP_PIN":                          {"s3cret-3", "whole number"},
		"SHOP_DATABASE_URL":                 {"postgres://u:s3cret-4@db:port", "invalid port"},
		"SHOP_DATABASE_MAX_CONNS":           {"1e3", "whole number"},
	}
	env := map[string]string{"KAFKA_PROPERTY_LOG__LEVEL": "3", "KAFKA_SASL_USERNAME": "ada"}
	for name, m := range mistakes {
		env[name] = m[0]
	}
	_, err := load(t, env)
	if err == nil {
		t.Fatal("no error")
	}
	lines := strings.Split(err.Error(), "\n")[1:]
	if len(lines) != len(mistakes) || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("want %d lines and no secret:\n%v", len(mistakes), err)
	}
	for _, line := range lines {
		name, problem, _ := strings.Cut(strings.TrimSpace(line), ": ")
		if m, ok := mistakes[name]; !ok || !strings.Contains(problem, m[1]) {
			t.Errorf("%q: want %q in it", line, m[1])
		}
	}
}

func TestAPasswordCrossesTheNetworkInTheClearOnlyWhenAskedTo(t *testing.T) {
	// The app has no topic, so it connects to nothing.
	for _, c := range []struct {
		brokers, mechanism, name, value string
		refused                         bool
	}{
		{"kafka.invalid", "PLAIN", "KAFKA_TLS", "", true},
		{"localhost,kafka.invalid", "OAUTHBEARER", "KAFKA_TLS", "", true},
		{"kafka.invalid", "PLAIN", "KAFKA_TLS", "true", false},
		{"kafka.invalid", "PLAIN", "KAFKA_TLS", "false", false},
		{"kafka.invalid", "PLAIN", "KAFKA_PROPERTY_SECURITY_PROTOCOL", "sasl_ssl", false},
		{"kafka.invalid", "SCRAM-SHA-512", "KAFKA_TLS", "", false},
		{"localhost,127.0.0.1:9093", "PLAIN", "KAFKA_TLS", "", false},
	} {
		_, err := load(t, map[string]string{
			"SHOP_TOKEN": "t", "KAFKA_BROKERS": c.brokers, c.name: c.value,
			"KAFKA_SASL_MECHANISM": c.mechanism, "KAFKA_SASL_USERNAME": "ada", "KAFKA_SASL_PASSWORD": "horse",
		})
		if (err != nil) != c.refused || c.refused && !strings.Contains(err.Error(), "KAFKA_TLS: required") {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestSettingsValidateThemselves(t *testing.T) {
	if _, err := load(t, map[string]string{"SHOP_TOKEN": "t", "SHOP_CURRENCY": "XXX"}); err == nil || !strings.Contains(err.Error(), "no currency") {
		t.Errorf("got %v", err)
	}
}
