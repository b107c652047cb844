package deploy

import (
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
)

type scaledObject = custom[struct {
	ScaleTargetRef                                   autoscalingv2.CrossVersionObjectReference
	MinReplicaCount, MaxReplicaCount, CooldownPeriod int
	Advanced                                         struct {
		HorizontalPodAutoscalerConfig struct {
			Behavior autoscalingv2.HorizontalPodAutoscalerBehavior
		}
	}
	Triggers []struct {
		Type                        string
		Metadata, AuthenticationRef map[string]string
	}
}]

type triggerAuthentication = custom[struct {
	SecretTargetRef, ConfigMapTargetRef []struct{ Parameter, Name, Key string }
}]

func TestAnHPAOwnsTheCountAndStopsAtThePartitions(t *testing.T) {
	for maxReplicas, want := range map[string]string{"0": "12", "5": "5", "50": "12"} {
		m := render(t, "autoscaling: {mode: hpa, maxReplicas: "+maxReplicas+"}")
		spec := object[autoscalingv2.HorizontalPodAutoscaler](t, m, "HorizontalPodAutoscaler/kongo").Spec
		requireYAML(t, spec.MaxReplicas, want)
		requireYAML(t, spec.ScaleTargetRef, "{apiVersion: apps/v1, kind: Deployment, name: kongo}")
		requireYAML(t, spec.Metrics[0].ContainerResource.Container, m.deployment(t).Template.Spec.Containers[0].Name)
		requireYAML(t, m.deployment(t).Replicas, "null")
	}
}

func TestKEDAWatchesThePrefixedGroupFromItsOwnNamespace(t *testing.T) {
	m := render(t, `
kafka: {brokers: [kafka:9092, far.test:9093], prefix: test., partitions: 6}
autoscaling: {mode: keda, minReplicas: 0, maxReplicas: 50, keda: {group: kongo, topics: [kongo.events], lagPerReplica: 2000000}}`)
	spec := object[scaledObject](t, m, "ScaledObject/kongo").Spec
	requireYAML(t, []int{spec.MinReplicaCount, spec.MaxReplicaCount}, "[0, 6]")
	requireYAML(t, spec.Triggers, `[{type: kafka, metadata: {bootstrapServers: "kafka.shop.svc:9092,far.test:9093",
  consumerGroup: test.kongo, topic: test.kongo.events, lagThreshold: "2000000", offsetResetPolicy: earliest, excludePersistentLag: "true"}},
  {type: cron, metadata: {timezone: Etc/UTC, start: "0 3 * * *", end: "10 3 * * *", desiredReplicas: "1"}}]`)
	requireYAML(t, m.deployment(t).Replicas, "null")
}

func TestKEDAWatchesEveryGroup(t *testing.T) {
	m := render(t, "autoscaling: {mode: keda, keda: {group: g, topics: [a], otherGroups: [{group: g-retry, topics: [a-retry]}, {group: h, topics: [b, c]}]}}")
	var watched []string
	for _, trigger := range object[scaledObject](t, m, "ScaledObject/kongo").Spec.Triggers {
		watched = append(watched, trigger.Metadata["consumerGroup"]+"/"+trigger.Metadata["topic"])
	}
	requireYAML(t, watched, "[g/a, g-retry/a-retry, h/b, h/c]")
}

func TestKEDAGetsTheServicesCredentialsUnlessItHasItsOwn(t *testing.T) {
	m := render(t, credentials+"autoscaling: {mode: keda, keda: {group: g, topics: [t]}}")
	trigger := object[scaledObject](t, m, "ScaledObject/kongo").Spec.Triggers[0]
	requireYAML(t, []string{trigger.Metadata["tls"], trigger.Metadata["sasl"], trigger.AuthenticationRef["name"]}, "[enable, scram_sha512, kongo]")
	requireYAML(t, object[triggerAuthentication](t, m, "TriggerAuthentication/kongo").Spec.SecretTargetRef, `
- {parameter: ca, name: certificates, key: ca.crt}
- {parameter: cert, name: certificates, key: tls.crt}
- {parameter: key, name: certificates, key: tls.key}
- {parameter: keyPassword, name: certificates, key: phrase}
- {parameter: password, name: account, key: password}
- {parameter: username, name: account, key: user}`)

	m = render(t, credentials+"autoscaling: {mode: keda, keda: {group: g, topics: [t], existingAuthentication: own}}")
	trigger = object[scaledObject](t, m, "ScaledObject/kongo").Spec.Triggers[0]
	requireYAML(t, []string{trigger.Metadata["tls"], trigger.Metadata["sasl"], trigger.AuthenticationRef["name"], m["TriggerAuthentication/kongo"]}, "['', '', own, '']")
}
