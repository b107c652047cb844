package deploy

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func TestOnlyKongoGetsArgumentsByDefault(t *testing.T) {
	for values, want := range map[string]string{
		"image: {repository: billing}":             "null",
		"image: {repository: registry.test/kongo}": "[check]",
		"args: []": "null",
	} {
		requireYAML(t, render(t, values).deployment(t).Template.Spec.Containers[0].Args, want)
	}
}

func TestATeamExtendsThePodWithoutAFork(t *testing.T) {
	m := render(t, `
initContainers: [{name: migrate, image: migrate}]
sidecars: [{name: proxy, image: proxy}]
lifecycle: {preStop: {sleep: {seconds: 10}}}
extraGraceSeconds: 10
commonLabels: {team: billing}
serviceAccount: {create: true, mountToken: true, annotations: {role: billing}}
trial: {simulator: {enabled: true}}
`)
	template := m.deployment(t).Template
	pod := template.Spec
	requireYAML(t, pod.InitContainers, "[{name: migrate, image: migrate}]")
	requireYAML(t, pod.Containers[1:], "[{name: proxy, image: proxy}]")
	requireYAML(t, pod.Containers[0].Lifecycle, "{preStop: {sleep: {seconds: 10}}}")
	requireYAML(t, pod.TerminationGracePeriodSeconds, "40")
	requireYAML(t, pod.AutomountServiceAccountToken, "true")
	requireYAML(t, object[corev1.ServiceAccount](t, m, "ServiceAccount/"+pod.ServiceAccountName).Annotations, "{role: billing}")
	requireYAML(t, []string{pod.ServiceAccountName, template.Labels["team"], m.deployment(t).Selector.MatchLabels["team"]}, "[kongo, billing, '']")
	for name, document := range m {
		var head metav1.PartialObjectMetadata
		if must(t, yaml.Unmarshal([]byte(document), &head)); head.Labels["team"] != "billing" {
			t.Errorf("%s has the labels %v", name, head.Labels)
		}
	}
	if job := object[batchv1.Job](t, m, "Job/").Spec.Template.Spec; len(job.Containers)+len(job.InitContainers) != 1 {
		t.Error("the simulator has further containers, and might never complete")
	}
}

func TestStrimzisSecretsAreTakenAsTheyAre(t *testing.T) {
	const keda = "autoscaling: {mode: keda, keda: {group: g, topics: [t]}}\n"
	m := render(t, keda+"kafka: {tls: {existingSecret: main-cluster-ca-cert, clientSecret: billing}}")
	requireYAML(t, m.deployment(t).Template.Spec.Volumes[0].Projected.Sources, `
- secret: {name: main-cluster-ca-cert, items: [{key: ca.crt, path: ca}]}
- secret: {name: billing, items: [{key: user.crt, path: cert}]}
- secret: {name: billing, items: [{key: user.key, path: key}]}`)

	m = render(t, keda+"kafka: {sasl: {mechanism: SCRAM-SHA-512, existingSecret: billing, username: billing}}")
	requireVariables(t, m.environment(t, m.deployment(t).Template), map[string]string{
		"KAFKA_SASL_USERNAME": "billing", "KAFKA_SASL_USERNAME_FILE": "", "KAFKA_SASL_PASSWORD_FILE": "/etc/kafka/password",
	})
	requireYAML(t, object[triggerAuthentication](t, m, "TriggerAuthentication/kongo").Spec, `
secretTargetRef: [{parameter: password, name: billing, key: password}]
configMapTargetRef: [{parameter: username, name: kongo, key: KAFKA_SASL_USERNAME}]`)
}
