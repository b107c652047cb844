package spring

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
)

// newKafka begins each test. The topics have that many partitions.
func newKafka(t *testing.T, partitions int, topics ...string) *harness.Kafka {
	t.Helper()
	if !harness.Apache() {
		t.Skip("needs Apache Kafka: set HEADWATER_TEST_BROKER=apache")
	}
	t.Parallel()
	k := harness.NewKafka(t)
	for _, topic := range topics {
		k.CreateTopic(topic, partitions)
	}
	return k
}

// springApp is a running subclass of Scenario.java.
type springApp struct {
	t  *testing.T
	id string
}

type command struct {
	ID         string            `json:"id"`
	Scenario   string            `json:"scenario"`
	Properties map[string]string `json:"properties"`
	Args       []string          `json:"args"`
}

// startSpring takes properties as NAME=VALUE.
func startSpring(t *testing.T, k *harness.Kafka, scenario string, properties ...string) *springApp {
	t.Helper()
	if <-jvm.ready; jvm.err != nil {
		t.Fatal(jvm.err)
	}
	all := map[string]string{
		"prefix":                         k.Prefix,
		"spring.kafka.bootstrap-servers": k.Brokers,
		"spring.kafka.consumer.auto-offset-reset": "earliest",
		"spring.kafka.listener.poll-timeout":      "250ms",
		"spring.main.banner-mode":                 "off",
		"logging.level.root":                      "warn",
	}
	for _, property := range properties {
		name, value, _ := strings.Cut(property, "=")
		all[name] = value
	}
	s := &springApp{t, rand.Text()}
	s.post("/start", command{Scenario: scenario, Properties: all})
	t.Cleanup(s.stop)
	return s
}

// springJSON are the properties for JSON values with that type mapping.
func springJSON(mapping string) []string {
	return []string{
		"spring.kafka.producer.value-serializer=org.springframework.kafka.support.serializer.JacksonJsonSerializer",
		"spring.kafka.consumer.value-deserializer=org.springframework.kafka.support.serializer.JacksonJsonDeserializer",
		"spring.kafka.properties.spring.json.trusted.packages=interop",
		"spring.kafka.properties.spring.json.type.mapping=" + mapping,
	}
}

func (s *springApp) stop() { s.post("/stop", command{}) }

func (s *springApp) act(args ...string) {
	s.t.Helper()
	s.post("/act", command{Args: args})
}

// notes returns what the listeners have noted so far.
func (s *springApp) notes() (notes []string) {
	s.t.Helper()
	if err := json.Unmarshal(s.post("/notes", command{}), &notes); err != nil {
		s.t.Fatal(err)
	}
	return notes
}

func (s *springApp) post(path string, c command) []byte {
	s.t.Helper()
	c.ID = s.id
	body, _ := json.Marshal(c)
	response, err := (&http.Client{Timeout: harness.Patience}).Post(jvm.url+path, "application/json", bytes.NewReader(body))
	if err != nil {
		s.t.Fatalf("%v; see %s", err, jvmLog)
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		s.t.Fatalf("%s: %v\n%s", path, err, answer)
	}
	return answer
}
