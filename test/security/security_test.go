package security_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

type env = map[string]string

func TestSecureConnections(t *testing.T) {
	s := startSecured(t)
	s.CreateTopic(probe.In, 1)
	s.addUser("admin", kadm.ScramSha256)
	for _, user := range []string{"admin", "nobody", "reader", "writer", "silent", "service"} {
		s.addUser(user, kadm.ScramSha512)
	}
	// The rights that docs/security.md lists, and three steps on the way to them.
	for _, user := range []string{"reader", "writer", "service"} {
		s.allow(user, kadm.NewACLs().Topics(s.Prefix), kadm.OpRead, kadm.OpWrite, kadm.OpCreate, kadm.OpDescribeConfigs)
	}
	s.allow("reader", kadm.NewACLs().TransactionalIDs(s.Name(probe.Group)), kadm.OpWrite)
	s.allow("writer", kadm.NewACLs().Groups(s.Name(probe.Group)), kadm.OpRead)
	s.allow("silent", kadm.NewACLs().Topics(s.Prefix), kadm.OpRead, kadm.OpDescribeConfigs)
	for _, user := range []string{"silent", "service"} {
		s.allow(user, kadm.NewACLs().Groups(s.Name(probe.Group)), kadm.OpRead)
		s.allow(user, kadm.NewACLs().TransactionalIDs(s.Name(probe.Group)), kadm.OpWrite)
	}

	base := env{"PROBE_DIR": t.TempDir(), "KAFKA_TLS_CA_FILE": s.path("ca.crt"), "KAFKA_PARTITIONS": "1", "LOG_LEVEL": "debug"}
	sasl := func(mechanism, user, secret string) env {
		return env{
			"KAFKA_BROKERS": s.sasl, "KAFKA_SASL_MECHANISM": mechanism, "KAFKA_SASL_USERNAME": user,
			"KAFKA_SASL_PASSWORD_FILE": s.write(user+secret[:3], secret+"\r\n"),
		}
	}
	launch := func(e env) *harness.Replica {
		all := maps.Clone(base)
		maps.Copy(all, e)
		return s.StartReplica(harness.Build(t, "./test/probe/main"), all, string(probe.Stateful))
	}
	handled := 0
	handleOne := func() {
		handled++
		s.Produce(probe.In, harness.Record("k", "{}"))
		s.ReadAtLeast(probe.Out, handled)
	}

	for name, e := range map[string]env{
		"TLS":                {"KAFKA_BROKERS": s.tls},
		"mutual TLS":         {"KAFKA_BROKERS": s.mutual, "KAFKA_TLS_CERT_FILE": s.path("admin.crt"), "KAFKA_TLS_KEY_FILE": s.path("admin.key")},
		"PLAIN":              sasl("PLAIN", "admin", password),
		"SCRAM-SHA-256":      sasl("scram_sha_256", "admin", password),
		"the documented ACL": sasl("SCRAM-SHA-512", "service", password),
	} {
		t.Log("connecting with", name)
		r := launch(e).WaitReady()
		handleOne()
		if r.Stop(); strings.Contains(r.Output(), password) {
			t.Errorf("%s: the password is in the log", name)
		}
	}

	// Only with a record does a service find that it may not write.
	handled++
	s.Produce(probe.In, harness.Record("k", "{}"))
	for _, c := range []struct {
		env  env
		want string
	}{
		{sasl("SCRAM-SHA-512", "admin", "wrong horse"), "the credentials were refused"},
		{sasl("PLAIN", "admin", "wrong horse"), "the credentials were refused"},
		{env{"KAFKA_BROKERS": s.tls, "KAFKA_TLS_CA_FILE": s.path("stranger.crt")}, "a certificate was refused"},
		{env{"KAFKA_BROKERS": s.mutual}, "a certificate was refused"},
		{sasl("SCRAM-SHA-512", "nobody", password), "an ACL is missing: describing topic " + s.Prefix},
		{sasl("SCRAM-SHA-512", "reader", password), "Group authorization failed"},
		{sasl("SCRAM-SHA-512", "writer", password), "an ACL is missing: starting transactions as " + s.Name(probe.Group)},
		{sasl("SCRAM-SHA-512", "silent", password), "an ACL is missing"},
		{env{"KAFKA_BROKERS": s.sasl, "KAFKA_SASL_MECHANISM": "OAUTHBEARER"}, "provides an app.TokenSource"},
	} {
		r := launch(c.env)
		code := r.Wait()
		lines := strings.Split(strings.TrimSpace(r.Output()), "\n")
		last := lines[len(lines)-1]
		if t.Log(last); code != 1 || !strings.Contains(last, c.want) || strings.Contains(r.Output(), "horse") {
			t.Errorf("exit code %d; want 1, no password, and %q in the last line: %s", code, c.want, last)
		}
	}

	t.Log("connecting with OAUTHBEARER, from a source that fails at first")
	var calls atomic.Int32
	tokens := func(context.Context, string) (app.Token, error) {
		if calls.Add(1) == 1 {
			return app.Token{}, errors.New("the identity provider is down")
		}
		expiry, encode := time.Now().Add(time.Hour), base64.RawURLEncoding.EncodeToString
		claims := fmt.Appendf(nil, `{"sub":"admin","exp":%d}`, expiry.Unix())
		return app.Token{Value: encode([]byte(`{"alg":"none"}`)) + "." + encode(claims) + ".", Expiry: expiry}, nil
	}
	maps.Copy(base, env{"KAFKA_BROKERS": s.sasl, "KAFKA_SASL_MECHANISM": "OAUTHBEARER", "KAFKA_PREFIX": s.Prefix, "HTTP_ADDR": "off", "LOG_LEVEL": "error"})
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() {
		ended <- app.RunContext(ctx, app.Env(base), probe.Module(probe.Stateful), fx.Supply(app.TokenSource(tokens)))
	}()
	handleOne()
	stop()
	s.check(<-ended)
}
