package deploy

import (
	"strings"
	"testing"
)

func TestWrongValuesAreRefusedByName(t *testing.T) {
	for values, want := range map[string]string{
		"database: {maxConnections: 1}":                                "database.maxConnections",
		"settings: {DATABASE_URL: 'postgres://u:p@db/shop'}":           "no place for a credential",
		"{database: {existingSecret: a}, settings: {DATABASE_URL: b}}": "use database.existingSecret",

		// By the schema.
		"replicaCount: 2":                               "'replicaCount' not allowed",
		"kafka: {broker: 'a:1'}":                        "'broker' not allowed",
		"stateVolume: {size: 20GB}":                     "/stateVolume/size",
		"replicas: -1":                                  "/replicas",
		"kind: DaemonSet":                               "/kind",
		"port: 80":                                      "/port",
		"shutdownTimeoutSeconds: 25s":                   "/shutdownTimeoutSeconds",
		"image: {tag: 1.10}":                            "/image/tag",
		"image: {repository: 'kongo:1'}":                "/image/repository",
		"kafka: {brokers: [kafka]}":                     "/kafka/brokers/0",
		"kafka: {partitions: 0}":                        "/kafka/partitions",
		"kafka: {sasl: {mechanism: GSSAPI}}":            "/kafka/sasl/mechanism",
		"rollout: {maxSurge: 0}":                        "/rollout/maxSurge",
		"settings: {log-level: debug}":                  "log-level",
		"settings: {A: [1]}":                            "/settings/A",
		"monitoring: {alerts: {selector: 'job=kongo'}}": "/monitoring/alerts/selector",

		// By the templates.
		"{stateVolume: {size: 1Gi}, settings: {STATE_DIR: /x}}":                "use stateVolume",
		"{stateVolume: {size: 1Gi}, settings: {STATE_CACHE_BYTES: 500000000}}": "less than 32Mi",
		"fullnameOverride: 1st.service":                                        "cannot name a Service",
		"settings: {SHUTDOWN_TIMEOUT: 90s}":                                    "use shutdownTimeoutSeconds",
		"extraEnv: [{name: HTTP_ADDR, value: ':1'}]":                           "use port",
		"settings: {KAFKA_SASL_PASSWORD: x}":                                   "no place for a credential",
		"podLabels: {app.kubernetes.io/name: x}":                               "podLabels: the chart sets",
		"resources: {limits: {memory: 512m}}":                                  "is not a size",
		"resources: {limits: {memory: 64Mi}}":                                  "below 128Mi",
		"kafka: {tls: {existingSecret: s, keys: {cert: c}}}":                   "needs both cert and key",
		"kafka: {tls: {keys: {cert: c, key: k}}}":                              "kafka.tls.existingSecret: required",
		"kafka: {tls: {keys: {keyPassword: p}}}":                               "no key to unlock",
		"kafka: {sasl: {mechanism: PLAIN}}":                                    "kafka.sasl.existingSecret: required",
		"kafka: {sasl: {existingSecret: s}}":                                   "kafka.sasl.mechanism: must be",
		"kafka: {groupProtocol: consumer, sessionTimeoutSeconds: 9}":           "the broker sets the session timeout",
		"{trial: {kafka: {enabled: true}}, kafka: {brokers: 'a:1'}}":           "trial.kafka.enabled",
		"autoscaling: {mode: hpa, minReplicas: 13}":                            "above 12",
		"autoscaling: {mode: hpa, minReplicas: 0}":                             "only keda can scale to 0",
		"{autoscaling: {mode: hpa}, resources: {requests: null}}":              "resources.requests.cpu: required",
		"commonLabels: {app.kubernetes.io/name: x}":                            "commonLabels: the chart sets",
		"autoscaling: {mode: keda}":                                            "group and topics",
		"monitoring: {alerts: {enabled: true}}":                                "monitoring.alerts.selector: required",

		"autoscaling: {mode: keda, minReplicas: 0, keda: {group: g, topics: [t], wallClockTimers: true}}":     "nothing wakes a service",
		"{autoscaling: {mode: keda, keda: {group: g, topics: [t]}}, kafka: {sasl: {mechanism: OAUTHBEARER}}}": "existingAuthentication: required",
	} {
		if _, err := template(t, values); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want a refusal with %q", values, err, want)
		}
	}
}
