package describe

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Strimzi writes KafkaTopics and a KafkaUser for each cluster. The default cluster's Kafka
// resource is named kafka, and the others as in the service.
func (s Service) Strimzi(w io.Writer, kafka string) error {
	all, err := s.needs()
	for _, n := range all {
		r := resources{kafka: cmp.Or(n.Cluster, kafka)}
		user, authentication, variable := s.Name, "tls", "KAFKA_SASL_MECHANISM"
		if n.Cluster != "" {
			user, variable = s.Name+"-"+n.Cluster, "KAFKA_"+strings.ToUpper(n.Cluster)+"_SASL_MECHANISM"
		}
		if strings.EqualFold(strings.TrimSpace(s.Env.Vars[variable]), "SCRAM-SHA-512") {
			authentication = "scram-sha-512"
		}
		r.addTopics(n)
		r.addUser(n, user, authentication)
		if _, err := w.Write(r.yaml); err != nil {
			return err
		}
	}
	return err
}

// resources are one cluster's. They are written without text/template, which would keep the linker from
// dropping any service's unused methods.
type resources struct {
	kafka string
	yaml  []byte
}

func (r *resources) add(format string, args ...any) { r.yaml = fmt.Appendf(r.yaml, format, args...) }

func (r *resources) begin(kind, name string) {
	r.add("---\napiVersion: kafka.strimzi.io/v1\nkind: %s\nmetadata:\n  name: %q\n  labels: {strimzi.io/cluster: %q}\nspec:\n", kind, objectName(name), r.kafka)
}

func (r *resources) addTopics(n needs) {
	for _, t := range n.Topics {
		if t.ReadOnly {
			r.add("# Topic %s is only read, and is left to its owner.\n", t.Name)
		}
	}
	for _, t := range n.Topics {
		if t.ReadOnly {
			continue
		}
		r.begin("KafkaTopic", t.Name)
		if r.add("  topicName: %q\n  partitions: %d", t.Name, t.Partitions); t.StateOf != "" {
			r.add(" # must be as many as %s has", t.StateOf)
		}
		if r.add("\n"); t.ReplicationFactor != 0 {
			r.add("  replicas: %d\n", t.ReplicationFactor)
		}
		if len(t.Config) > 0 {
			r.add("  config:\n")
		}
		for _, name := range slices.Sorted(maps.Keys(t.Config)) {
			r.add("    %q: %q\n", name, t.Config[name])
		}
	}
}

func (r *resources) addUser(n needs, name, authentication string) {
	r.begin("KafkaUser", name)
	r.add("  authentication: {type: %s}\n  authorization:\n    type: simple\n    acls:\n", authentication)
	for _, acl := range n.ACLs {
		r.add("      - resource: {type: %s, name: %q, patternType: %s}\n        operations: [%s]\n", acl.Type, acl.Name, acl.Pattern, strings.Join(acl.Operations, ", "))
	}
}

var (
	legalObject     = regexp.MustCompile(`^[a-z0-9]+((\.|-+)[a-z0-9]+)*$`)
	notAlphanumeric = regexp.MustCompile(`[^a-z0-9]+`)
)

// objectName suits Kubernetes. A name that had to change gets a hash, which keeps a_b apart from a-b.
func objectName(name string) string {
	if legalObject.MatchString(name) {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return strings.TrimLeft(notAlphanumeric.ReplaceAllString(strings.ToLower(name)+"-", "-"), "-") + fmt.Sprintf("%x", sum[:4])
}
