package connection

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/headwater/headwater/internal/environ"
)

// The values of [Settings.SASLMechanism].
const (
	Plain       = "plain"
	ScramSHA256 = "scram-sha-256"
	ScramSHA512 = "scram-sha-512"
	OAuthBearer = "oauthbearer"
)

// Settings say how to reach one cluster. Their variables start with KAFKA_, or
// for a named cluster with KAFKA_<NAME>_. Others with that prefix are left
// alone: Kubernetes injects some for a Service named kafka.
type Settings struct {
	Brokers        Brokers `default:"localhost:9092"`
	TLS            *bool
	TLSCAFile      string `envconfig:"TLS_CA_FILE"`
	TLSCertFile    string `envconfig:"TLS_CERT_FILE"`
	TLSKeyFile     string `envconfig:"TLS_KEY_FILE"`
	TLSKeyPassword string `envconfig:"TLS_KEY_PASSWORD" secret:"true"`
	SASLMechanism  string `envconfig:"SASL_MECHANISM"`
	SASLUsername   string `envconfig:"SASL_USERNAME" secret:"true"`
	SASLPassword   string `envconfig:"SASL_PASSWORD" secret:"true"`

	// Prefix starts the names of the variables.
	Prefix string `ignored:"true"`
	// Encrypted says whether the TLS variables, taken together, turn TLS on.
	Encrypted bool `ignored:"true"`
	// Properties are all of the above as librdkafka takes them, and the overrides.
	Properties map[string]string `ignored:"true"`
	// Overrides are the PROPERTY_ variables, which Load does not check.
	Overrides []Override `ignored:"true"`
}

// Override is a librdkafka property that a variable sets.
type Override struct{ Variable, Property, Value string }

var namedBrokers = regexp.MustCompile(`^KAFKA_([A-Z][A-Z0-9]*)_BROKERS$`)

// Clusters names the clusters that the variables describe. The first is the
// default one, whose name is "".
func Clusters(vars environ.Vars) []string {
	names := []string{""}
	for variable := range vars {
		if match := namedBrokers.FindStringSubmatch(variable); match != nil {
			names = append(names, strings.ToLower(match[1]))
		}
	}
	return names
}

// Load returns a cluster's settings, and an error for each mistaken variable.
func Load(vars environ.Vars, cluster string) (*Settings, []error) {
	s := &Settings{Prefix: "KAFKA_", Properties: map[string]string{}}
	if cluster != "" {
		s.Prefix += strings.ToUpper(cluster) + "_"
	}
	c := mistakes(vars.Load(s.Prefix, s))
	s.Encrypted = s.checkTLS(&c)
	s.Properties["security.protocol"] = map[[2]bool]string{
		{false, false}: "plaintext", {true, false}: "ssl", {false, true}: "sasl_plaintext", {true, true}: "sasl_ssl",
	}[[2]bool{s.Encrypted, s.checkSASL(&c)}]

	for name, value := range vars {
		if suffix, ok := strings.CutPrefix(name, s.Prefix+"PROPERTY_"); ok {
			property := strings.NewReplacer("__", "_", "_", ".").Replace(strings.ToLower(suffix))
			s.Properties[property] = value
			s.Overrides = append(s.Overrides, Override{name, property, value})
		}
	}
	if _, chosen := vars[s.Prefix+"PROPERTY_SECURITY_PROTOCOL"]; !chosen && s.exposesCredentials() {
		c.add(s.Prefix+"TLS", fmt.Errorf("required with %s, which sends its secret as it is; set true, or false to send that in the clear", strings.ToUpper(s.SASLMechanism)))
	}
	return s, c
}

// exposesCredentials reports whether they would leave the machine unencrypted, although nobody has said so.
func (s *Settings) exposesCredentials() bool {
	return (s.SASLMechanism == Plain || s.SASLMechanism == OAuthBearer) && !s.Encrypted && s.TLS == nil && !s.Brokers.local()
}

// checkTLS reports whether TLS is on: when asked for, or when a file is given.
func (s *Settings) checkTLS(c *mistakes) (on bool) {
	for _, file := range []struct{ variable, path, property string }{
		{"TLS_CA_FILE", s.TLSCAFile, "ssl.ca.location"},
		{"TLS_CERT_FILE", s.TLSCertFile, "ssl.certificate.location"},
		{"TLS_KEY_FILE", s.TLSKeyFile, "ssl.key.location"},
	} {
		path := strings.TrimSpace(file.path)
		if path == "" {
			continue
		}
		on, s.Properties[file.property] = true, path
		if text, err := os.ReadFile(path); err != nil {
			// Not the error's own text: the key itself may have been given as its path.
			c.add(s.Prefix+file.variable, fmt.Errorf("want the path of a PEM file: %w", errors.Unwrap(err)))
		} else if !strings.Contains(string(text), "-----BEGIN ") {
			c.add(s.Prefix+file.variable, fmt.Errorf("%s is not a PEM file", path))
		}
	}
	if (s.TLSCertFile == "") != (s.TLSKeyFile == "") {
		c.add(s.Prefix+"TLS_CERT_FILE", fmt.Errorf("set it together with %sTLS_KEY_FILE", s.Prefix))
	}
	if s.TLSKeyPassword != "" {
		s.Properties["ssl.key.password"] = s.TLSKeyPassword
	}
	if s.TLS == nil {
		return on
	}
	if on && !*s.TLS {
		c.add(s.Prefix+"TLS", errors.New("false, although a TLS file is set"))
	}
	return *s.TLS
}

func (s *Settings) checkSASL(c *mistakes) (on bool) {
	if s.SASLMechanism == "" {
		if s.SASLUsername != "" || s.SASLPassword != "" {
			c.add(s.Prefix+"SASL_MECHANISM", errors.New("required with a SASL username or password"))
		}
		return false
	}
	s.SASLMechanism = strings.ToLower(strings.TrimSpace(strings.ReplaceAll(s.SASLMechanism, "_", "-")))
	if choices := []string{Plain, ScramSHA256, ScramSHA512, OAuthBearer}; !slices.Contains(choices, s.SASLMechanism) {
		c.add(s.Prefix+"SASL_MECHANISM", fmt.Errorf("want one of %s", strings.Join(choices, ", ")))
	}
	s.Properties["sasl.mechanisms"] = strings.ToUpper(s.SASLMechanism)
	if s.SASLMechanism == OAuthBearer {
		return true
	}
	for variable, value := range map[string]string{"USERNAME": s.SASLUsername, "PASSWORD": s.SASLPassword} {
		name := s.Prefix + "SASL_" + variable
		if s.Properties["sasl."+strings.ToLower(variable)] = value; value == "" && !c.has(name+"_FILE") {
			c.add(name, fmt.Errorf("required with this mechanism; or set %s_FILE", name))
		}
	}
	return true
}

// NeedsTokenSource is false where librdkafka is set to get tokens by itself.
func (s *Settings) NeedsTokenSource() bool {
	return s.SASLMechanism == OAuthBearer && s.Properties["sasl.oauthbearer.method"] == ""
}

// mistakes each start with the name of a variable.
type mistakes []error

func (c *mistakes) add(name string, err error) { *c = append(*c, fmt.Errorf("%s: %w", name, err)) }

func (c *mistakes) has(name string) bool {
	return slices.ContainsFunc(*c, func(err error) bool { return strings.HasPrefix(err.Error(), name+":") })
}
