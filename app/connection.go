package app

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/headwater/headwater/internal/client"
	"github.com/headwater/headwater/internal/environ"
)

// connection says how to reach one cluster. Its variables start with KAFKA_, or
// for a named cluster with KAFKA_<NAME>_. Others with that prefix are left
// alone: Kubernetes injects some for a Service named kafka.
type connection struct {
	Brokers        brokerList `default:"localhost:9092"`
	TLS            *bool
	TLSCAFile      string `envconfig:"TLS_CA_FILE"`
	TLSCertFile    string `envconfig:"TLS_CERT_FILE"`
	TLSKeyFile     string `envconfig:"TLS_KEY_FILE"`
	TLSKeyPassword string `envconfig:"TLS_KEY_PASSWORD" secret:"true"`
	SASLMechanism  string `envconfig:"SASL_MECHANISM"`
	SASLUsername   string `envconfig:"SASL_USERNAME" secret:"true"`
	SASLPassword   string `envconfig:"SASL_PASSWORD" secret:"true"`

	prefix string
	// properties are all of the above as librdkafka takes them.
	properties map[string]string
}

const oauthBearer = "oauthbearer"

func loadConnection(c *checker, vars environ.Vars, prefix string, k *kafkaSettings) *connection {
	conn := &connection{prefix: prefix, properties: map[string]string{"client.id": k.ClientID}}
	*c = append(*c, vars.Load(prefix, conn)...)
	tls, sasl := conn.checkTLS(c), conn.checkSASL(c)
	conn.properties["security.protocol"] = map[[2]bool]string{
		{false, false}: "plaintext", {true, false}: "ssl", {false, true}: "sasl_plaintext", {true, true}: "sasl_ssl",
	}[[2]bool{tls, sasl}]

	for name, value := range vars {
		suffix, ok := strings.CutPrefix(name, prefix+"PROPERTY_")
		if !ok {
			continue
		}
		property := strings.NewReplacer("__", "_", "_", ".").Replace(strings.ToLower(suffix))
		conn.properties[property] = value
		if err := client.CheckProperty(property, value); err != nil {
			c.add(name, environ.Redact(err, value))
		} else if k.GroupProtocol == kip848 && (property == "heartbeat.interval.ms" || property == "partition.assignment.strategy") {
			c.add(name, errors.New("with KAFKA_GROUP_PROTOCOL=consumer the broker sets this"))
		}
	}
	return conn
}

// checkTLS reports whether TLS is on: when asked for, or when a file is given.
func (conn *connection) checkTLS(c *checker) (on bool) {
	for _, file := range []struct{ variable, path, property string }{
		{"TLS_CA_FILE", conn.TLSCAFile, "ssl.ca.location"},
		{"TLS_CERT_FILE", conn.TLSCertFile, "ssl.certificate.location"},
		{"TLS_KEY_FILE", conn.TLSKeyFile, "ssl.key.location"},
	} {
		path := strings.TrimSpace(file.path)
		if path == "" {
			continue
		}
		on, conn.properties[file.property] = true, path
		if text, err := os.ReadFile(path); err != nil {
			// Not the error's own text: the key itself may have been given as its path.
			c.add(conn.prefix+file.variable, fmt.Errorf("want the path of a PEM file: %w", errors.Unwrap(err)))
		} else if !strings.Contains(string(text), "-----BEGIN ") {
			c.add(conn.prefix+file.variable, fmt.Errorf("%s is not a PEM file", path))
		}
	}
	if (conn.TLSCertFile == "") != (conn.TLSKeyFile == "") {
		c.add(conn.prefix+"TLS_CERT_FILE", fmt.Errorf("set it together with %sTLS_KEY_FILE", conn.prefix))
	}
	if conn.TLSKeyPassword != "" {
		conn.properties["ssl.key.password"] = conn.TLSKeyPassword
	}
	if conn.TLS == nil {
		return on
	}
	if on && !*conn.TLS {
		c.add(conn.prefix+"TLS", errors.New("false, although a TLS file is set"))
	}
	return *conn.TLS
}

func (conn *connection) checkSASL(c *checker) (on bool) {
	if conn.SASLMechanism == "" {
		if conn.SASLUsername != "" || conn.SASLPassword != "" {
			c.add(conn.prefix+"SASL_MECHANISM", errors.New("required with a SASL username or password"))
		}
		return false
	}
	conn.SASLMechanism = strings.ReplaceAll(conn.SASLMechanism, "_", "-")
	c.oneOf(conn.prefix+"SASL_MECHANISM", &conn.SASLMechanism, "plain", "scram-sha-256", "scram-sha-512", oauthBearer)
	conn.properties["sasl.mechanisms"] = strings.ToUpper(conn.SASLMechanism)
	if conn.SASLMechanism == oauthBearer {
		return true
	}
	for variable, value := range map[string]string{"USERNAME": conn.SASLUsername, "PASSWORD": conn.SASLPassword} {
		name := conn.prefix + "SASL_" + variable
		if conn.properties["sasl."+strings.ToLower(variable)] = value; value == "" && !c.has(name+"_FILE") {
			c.add(name, fmt.Errorf("required with this mechanism; or set %s_FILE", name))
		}
	}
	return true
}

// needsTokenSource is false where librdkafka is set to get tokens by itself.
func (conn *connection) needsTokenSource() bool {
	return conn.SASLMechanism == oauthBearer && conn.properties["sasl.oauthbearer.method"] == ""
}

type brokerList []string

func (b *brokerList) Decode(text string) error {
	for i, address := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }) {
		// Listener addresses are often pasted with their protocol.
		if protocol, rest, ok := strings.Cut(address, "://"); ok {
			if address = rest; !strings.EqualFold(protocol, "plaintext") {
				return fmt.Errorf("entry %d: want HOST:PORT with no protocol; the TLS and SASL settings choose that", i+1)
			}
		}
		if !strings.Contains(address, ":") {
			address += ":9092"
		}
		host, port, err := net.SplitHostPort(address)
		if n, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || n == 0 || host == "" || strings.ContainsAny(host, `/@"'[`) {
			return fmt.Errorf("entry %d is not HOST:PORT", i+1)
		}
		*b = append(*b, address)
	}
	if len(*b) == 0 {
		return errors.New("want HOST:PORT, separated by commas")
	}
	return nil
}
