package deploy

import (
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
)

func TestTheChartPassesLint(t *testing.T) { run(t, "helm", "lint", "--strict", chart) }

func TestTheDefaultsRunKongo(t *testing.T) {
	m := render(t, "")
	requireYAML(t, m.names(), "[ConfigMap/kongo, Deployment/kongo, PodDisruptionBudget/kongo, Service/kongo]")
	spec := m.deployment(t)
	requireYAML(t, spec.Replicas, "3")
	requireYAML(t, spec.Strategy, "{type: RollingUpdate, rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}}")
	requireYAML(t, spec.Template.Spec.EnableServiceLinks, "false")
	requireYAML(t, m.environment(t, spec.Template), `{GOMEMLIMIT: 384MiB, HTTP_ADDR: ":8080", SHUTDOWN_TIMEOUT: 25s,
  KAFKA_BROKERS: "kafka:9092", KAFKA_GROUP_PROTOCOL: classic, KAFKA_PARTITIONS: "12", OTEL_SERVICE_NAME: kongo}`)

	c := spec.Template.Spec.Containers[0]
	requireYAML(t, append([]string{c.Image}, c.Args...), "[kongo:dev, check]")
	requireYAML(t, c.SecurityContext.ReadOnlyRootFilesystem, "true")
	requireYAML(t, []string{c.StartupProbe.HTTPGet.Path, c.LivenessProbe.HTTPGet.Path, c.ReadinessProbe.HTTPGet.Path}, "[/livez, /livez, /readyz]")
}

func TestSelectorsMatchTheServiceButNotTheTrialPods(t *testing.T) {
	m := render(t, "trial: {kafka: {enabled: true}, simulator: {enabled: true}}")
	spec := m.deployment(t)
	for name, selector := range map[string]map[string]string{
		"Deployment":          spec.Selector.MatchLabels,
		"Service":             object[corev1.Service](t, m, "Service/kongo").Spec.Selector,
		"PodDisruptionBudget": object[policyv1.PodDisruptionBudget](t, m, "PodDisruptionBudget/kongo").Spec.Selector.MatchLabels,
		"topology spread":     spec.Template.Spec.TopologySpreadConstraints[0].LabelSelector.MatchLabels,
	} {
		if !selects(selector, spec.Template.Labels) ||
			selects(selector, object[batchv1.Job](t, m, "Job/").Spec.Template.Labels) ||
			selects(selector, object[appsv1.Deployment](t, m, "Deployment/kongo-kafka").Spec.Template.Labels) {
			t.Errorf("the %s selects %v", name, selector)
		}
	}
}

func selects(selector, labels map[string]string) bool {
	both := maps.Clone(labels)
	maps.Copy(both, selector)
	return maps.Equal(both, labels)
}

func TestTheGracePeriodOutlastsTheShutdownTimeout(t *testing.T) {
	m := render(t, "shutdownTimeoutSeconds: 120")
	pod := m.deployment(t).Template
	requireYAML(t, pod.Spec.TerminationGracePeriodSeconds, "125")
	requireVariables(t, m.environment(t, pod), map[string]string{"SHUTDOWN_TIMEOUT": "120s"})
}

func TestValuesBecomeVariables(t *testing.T) {
	for values, want := range map[string]map[string]string{
		"resources: {limits: {memory: 2Gi}}":        {"GOMEMLIMIT": "1536MiB"},
		"resources: {limits: {memory: 1.5G}}":       {"GOMEMLIMIT": "1073MiB"},
		"resources: {limits: {memory: 1073741824}}": {"GOMEMLIMIT": "768MiB"},
		"resources: {limits: {memory: 128Mi}}":      {"GOMEMLIMIT": "64MiB"},
		"resources: {limits: null}":                 {"GOMEMLIMIT": ""},
		"settings: {GOMEMLIMIT: 100MiB}":            {"GOMEMLIMIT": "100MiB"},
		"port: 9000":                                {"HTTP_ADDR": ":9000"},
		"kafka: {brokers: ['a:1', '[::1]:2']}":      {"KAFKA_BROKERS": "a:1,[::1]:2"},
		"kafka: {brokers: 'a:1, b:2'}":              {"KAFKA_BROKERS": "a:1,b:2"},
		"kafka: {prefix: test., partitions: 48}":    {"KAFKA_PREFIX": "test.", "KAFKA_PARTITIONS": "48"},
		"kafka: {sessionTimeoutSeconds: 8}":         {"KAFKA_SESSION_TIMEOUT": "8s"},
		"kafka: {groupProtocol: consumer}":          {"KAFKA_GROUP_PROTOCOL": "consumer", "KAFKA_SESSION_TIMEOUT": ""},
		"settings: {KAFKA_TLS: false}":              {"KAFKA_TLS": "false"},
		"kafka: {tls: {enabled: true}}":             {"KAFKA_TLS": "true", "KAFKA_TLS_CA_FILE": ""},
		"kafka: {sasl: {mechanism: OAUTHBEARER}}":   {"KAFKA_SASL_MECHANISM": "OAUTHBEARER"},
		"trial: {kafka: {enabled: true}}":           {"KAFKA_BROKERS": "kongo-kafka:9092"},
		"extraEnv: [{name: REGION, value: eu}]":     {"REGION": "eu"},

		`settings: {MAX_IN_FLIGHT_BYTES: 134217728, A: 0.5, B: false, C: "007", D: "a: \"b\"\n{{ c }} <d>"}`: {
			"MAX_IN_FLIGHT_BYTES": "134217728", "A": "0.5", "B": "false", "C": "007", "D": "a: \"b\"\n{{ c }} <d>",
		},
	} {
		t.Run(values, func(t *testing.T) {
			m := render(t, values)
			requireVariables(t, m.environment(t, m.deployment(t).Template), want)
		})
	}
}

func TestAChangedSettingRollsThePodsAndAChangedCountDoesNot(t *testing.T) {
	checksum := func(values string) string {
		return render(t, values).deployment(t).Template.Annotations["checksum/settings"]
	}
	if before := checksum(""); before == checksum("settings: {WORKERS: 8}") || before != checksum("replicas: 5") {
		t.Error("the checksum does not follow the settings alone")
	}
}

const credentials = `
kafka:
  tls: {existingSecret: certificates, keys: {cert: tls.crt, key: tls.key, keyPassword: phrase}}
  sasl: {mechanism: SCRAM-SHA-512, existingSecret: account, keys: {username: user}}
`

func TestCredentialsAreMountedWhereTheirVariablesPoint(t *testing.T) {
	m := render(t, credentials)
	pod := m.deployment(t).Template
	entries := map[string]string{}
	for _, source := range pod.Spec.Volumes[0].Projected.Sources {
		item := source.Secret.Items[0]
		entries[path.Join(pod.Spec.Containers[0].VolumeMounts[0].MountPath, item.Path)] = source.Secret.Name + "/" + item.Key
	}
	env := m.environment(t, pod)
	for name, value := range env {
		if strings.HasSuffix(name, "_FILE") {
			env[name] = entries[value]
		}
	}
	requireVariables(t, env, map[string]string{
		"KAFKA_TLS": "true", "KAFKA_TLS_CA_FILE": "certificates/ca.crt", "KAFKA_TLS_CERT_FILE": "certificates/tls.crt",
		"KAFKA_TLS_KEY_FILE": "certificates/tls.key", "KAFKA_TLS_KEY_PASSWORD_FILE": "certificates/phrase",
		"KAFKA_SASL_MECHANISM": "SCRAM-SHA-512", "KAFKA_SASL_USERNAME_FILE": "account/user", "KAFKA_SASL_PASSWORD_FILE": "account/password",
	})
}

func TestTheDatabasesURLIsMountedWhereItsVariablePoints(t *testing.T) {
	m := render(t, "database: {existingSecret: shop-app, key: uri, maxConnections: 20}")
	pod := m.deployment(t).Template
	secret := pod.Spec.Volumes[0].Secret
	requireYAML(t, []string{secret.SecretName, secret.Items[0].Key}, "[shop-app, uri]")
	requireVariables(t, m.environment(t, pod), map[string]string{
		"DATABASE_URL_FILE": path.Join(pod.Spec.Containers[0].VolumeMounts[0].MountPath, secret.Items[0].Path), "DATABASE_MAX_CONNECTIONS": "20",
	})
}

func TestAStatefulSetHasStaticMembersThatOutlastARestart(t *testing.T) {
	m := render(t, "kind: StatefulSet")
	spec := object[appsv1.StatefulSet](t, m, "StatefulSet/kongo").Spec
	requireYAML(t, []string{spec.ServiceName, string(spec.PodManagementPolicy)}, "[kongo, Parallel]")
	requireVariables(t, m.environment(t, spec.Template), map[string]string{
		"KAFKA_PROPERTY_GROUP_INSTANCE_ID": "kongo-0.shop", "KAFKA_SESSION_TIMEOUT": "60s",
	})
}

func TestStateGetsAClaimInAStatefulSetAndScratchSpaceInADeployment(t *testing.T) {
	if claims := object[appsv1.StatefulSet](t, render(t, "kind: StatefulSet"), "StatefulSet/kongo").Spec.VolumeClaimTemplates; claims != nil {
		t.Errorf("a release that asks for no volume could not be upgraded to %v", claims)
	}
	m := render(t, "{kind: StatefulSet, stateVolume: {size: 20Gi, storageClassName: fast}}")
	spec := object[appsv1.StatefulSet](t, m, "StatefulSet/kongo").Spec
	requireYAML(t, spec.VolumeClaimTemplates[0].Spec, "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}, storageClassName: fast}")
	requireYAML(t, spec.Template.Spec.Containers[0].VolumeMounts, "[{name: "+spec.VolumeClaimTemplates[0].Name+", mountPath: /var/lib/headwater}, {name: headwater-tmp, mountPath: /tmp}]")
	requireVariables(t, m.environment(t, spec.Template), map[string]string{
		"STATE_DIR": "/var/lib/headwater", "STATE_CACHE_BYTES": "134217728", "GOMEMLIMIT": "256MiB", "MALLOC_ARENA_MAX": "1",
	})

	m = render(t, "{stateVolume: {size: 2Gi}, settings: {STATE_CACHE_BYTES: 33554432}}")
	pod := object[appsv1.Deployment](t, m, "Deployment/kongo").Spec.Template
	requireYAML(t, pod.Spec.Volumes, "[{name: state, emptyDir: {sizeLimit: 2Gi}}, {name: headwater-tmp, emptyDir: {}}]")
	requireVariables(t, m.environment(t, pod), map[string]string{"STATE_CACHE_BYTES": "33554432", "GOMEMLIMIT": "352MiB"})
}

func TestARolloutWaitsForPodsThatWarmUpTheirStandbys(t *testing.T) {
	m := render(t, "standby: {enabled: true, warmUpSeconds: 1800}")
	spec := m.deployment(t)
	env := m.environment(t, spec.Template)
	requireYAML(t, []string{env["STATE_STANDBY"], env["STATE_WARM_UP"]}, `["true", 1800s]`)
	requireYAML(t, spec.ProgressDeadlineSeconds, "2400")
}

func TestPodOptionsReachThePod(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a", 64)
	m := render(t, `
fullnameOverride: billing
image: {repository: "registry.test:5000/billing", digest: "`+digest+`", pullSecrets: [pull]}
args: []
disruptionBudget: {enabled: false}
rollout: {maxSurge: 2, minReadySeconds: 9}
probes: {startupSeconds: 300}
topologySpread: {kubernetes.io/hostname: DoNotSchedule, topology.kubernetes.io/zone: null}
settingsFromSecrets: [tokens]
extraVolumes: [{name: tmp, emptyDir: {}}]
extraVolumeMounts: [{name: tmp, mountPath: /tmp}]
serviceAccountName: account
priorityClassName: high
podLabels: {tier: 1}
podAnnotations: {scrape: true}
nodeSelector: {pool: small}
tolerations: [{key: spot, operator: Exists}]
affinity: {nodeAffinity: {}}
`)
	requireYAML(t, m.names(), "[ConfigMap/billing, Deployment/billing, Service/billing]")
	spec := object[appsv1.Deployment](t, m, "Deployment/billing").Spec
	pod, c := spec.Template.Spec, spec.Template.Spec.Containers[0]
	requireYAML(t, []int32{spec.Strategy.RollingUpdate.MaxSurge.IntVal, spec.MinReadySeconds, c.StartupProbe.FailureThreshold}, "[2, 9, 300]")
	requireYAML(t, append([]string{c.Image}, c.Args...), "['registry.test:5000/billing@"+digest+"']")
	requireYAML(t, c.EnvFrom, "[{configMapRef: {name: billing}}, {secretRef: {name: tokens}}]")
	requireYAML(t, c.VolumeMounts, "[{name: tmp, mountPath: /tmp}]")
	requireYAML(t, pod.Volumes, "[{name: tmp, emptyDir: {}}]")
	requireYAML(t, pod.ImagePullSecrets, "[{name: pull}]")
	requireYAML(t, pod.Tolerations, "[{key: spot, operator: Exists}]")
	requireYAML(t, pod.Affinity, "{nodeAffinity: {}}")
	requireYAML(t, []string{pod.ServiceAccountName, pod.PriorityClassName, pod.NodeSelector["pool"], spec.Template.Labels["tier"], spec.Template.Annotations["scrape"]},
		"[account, high, small, '1', 'true']")
	if spread := pod.TopologySpreadConstraints; len(spread) != 1 || spread[0].WhenUnsatisfiable != corev1.DoNotSchedule {
		t.Errorf("the spread is %v, want a strict one over hosts alone", spread)
	}
}

func TestTheSimulatorsJobIsRenamedWhenItsPodChanges(t *testing.T) {
	before := object[batchv1.Job](t, render(t, "trial: {simulator: {enabled: true}}"), "Job/")
	after := object[batchv1.Job](t, render(t, "trial: {simulator: {enabled: true, args: [simulate]}}"), "Job/")
	if before.Name == after.Name || !slices.Equal(after.Spec.Template.Spec.Containers[0].Args, []string{"simulate"}) {
		t.Errorf("%s became %s, with %v", before.Name, after.Name, after.Spec.Template.Spec.Containers[0].Args)
	}
}
