package describe

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/template"
)

var strimzi = template.Must(template.New("").Funcs(template.FuncMap{"objectName": objectName, "join": strings.Join}).Parse(`
{{- range .Topics}}{{if .ReadOnly}}# Topic {{.Name}} is only read, and is left to its owner.
{{end}}{{end}}
{{- range .Topics}}{{if not .ReadOnly}}---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: {{objectName .Name | printf "%q"}}
  labels: {strimzi.io/cluster: {{printf "%q" $.Kafka}}}
spec:
  topicName: {{printf "%q" .Name}}
  partitions: {{.Partitions}}{{with .StateOf}} # must be as many as {{.}} has{{end}}
{{- with .ReplicationFactor}}
  replicas: {{.}}
{{- end}}
{{- with .Config}}
  config:
{{- range $name, $value := .}}
    {{printf "%q: %q" $name $value}}
{{- end}}
{{- end}}
{{end}}{{end}}---
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: {{objectName .User | printf "%q"}}
  labels: {strimzi.io/cluster: {{printf "%q" .Kafka}}}
spec:
  authentication: {type: {{.Authentication}}}
  authorization:
    type: simple
    acls:
{{- range .ACLs}}
      - resource: {type: {{.Type}}, name: {{printf "%q" .Name}}, patternType: {{.Pattern}}}
        operations: [{{join .Operations ", "}}]
{{- end}}
`))

// Strimzi writes KafkaTopics and a KafkaUser for each cluster. The default cluster's Kafka
// resource is named kafka, and the others as in the service.
func (s Service) Strimzi(w io.Writer, kafka string) error {
	type resources struct {
		needs
		Kafka, User, Authentication string
	}
	all, err := s.needs()
	for _, n := range all {
		r, variable := resources{n, cmp.Or(n.Cluster, kafka), s.Name, "tls"}, "KAFKA_SASL_MECHANISM"
		if n.Cluster != "" {
			r.User, variable = s.Name+"-"+n.Cluster, "KAFKA_"+strings.ToUpper(n.Cluster)+"_SASL_MECHANISM"
		}
		if strings.EqualFold(strings.TrimSpace(s.Env.Vars[variable]), "SCRAM-SHA-512") {
			r.Authentication = "scram-sha-512"
		}
		if err := strimzi.Execute(w, r); err != nil {
			return err
		}
	}
	return err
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
