package deploy

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
)

func TestReplicasGetAnAddressATokenAndAPolicyThatAdmitsEachOther(t *testing.T) {
	peerVariables := func(m manifests) []corev1.EnvVar {
		env := m.deployment(t).Template.Spec.Containers[0].Env
		return env[len(env)-2:]
	}
	m := render(t, "peers: {enabled: true, networkPolicy: {alsoFrom: [{namespaceSelector: {matchLabels: {name: monitoring}}}]}}")
	requireYAML(t, peerVariables(m), `
- {name: PEER_ADDR, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
- {name: PEER_TOKEN, valueFrom: {secretKeyRef: {name: kongo-peers, key: token}}}`)
	requireYAML(t, len(object[corev1.Secret](t, m, "Secret/kongo-peers").Data["token"]), "40")
	policy, pod := object[networkingv1.NetworkPolicy](t, m, "NetworkPolicy/kongo").Spec, labels.Set(m.deployment(t).Template.Labels)
	for _, selector := range []map[string]string{policy.PodSelector.MatchLabels, policy.Ingress[0].From[0].PodSelector.MatchLabels} {
		if len(selector) == 0 || !labels.SelectorFromSet(selector).Matches(pod) {
			t.Errorf("the policy selects %v, and the pods have %v", selector, pod)
		}
	}
	requireYAML(t, policy.Ingress[1].From, "[{namespaceSelector: {matchLabels: {name: monitoring}}}]")

	m = render(t, "peers: {enabled: true, existingSecret: ours, networkPolicy: {enabled: false}}")
	requireYAML(t, []string{peerVariables(m)[1].ValueFrom.SecretKeyRef.Name, m["Secret/kongo-peers"], m["NetworkPolicy/kongo"]}, "[ours, '', '']")
}
