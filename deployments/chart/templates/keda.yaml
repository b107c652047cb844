{{- if eq .Values.autoscaling.mode "keda" -}}
{{- $name := include "headwater.name" . -}}
{{- $keda := .Values.autoscaling.keda -}}
{{- $kafka := .Values.kafka -}}
{{- $credentials := include "headwater.credentials" . | fromJsonArray -}}
{{- /* KEDA connects from its own namespace, where a bare Service name means something else. */ -}}
{{- $brokers := list -}}
{{- range include "headwater.brokers" . | splitList "," -}}
{{- $brokers = append $brokers (regexReplaceAll "^([^.:\\[]+):" . (printf "${1}.%s.svc:" $.Release.Namespace)) -}}
{{- end -}}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ quote $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "headwater.labels" (list . "service") | nindent 4 }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: {{ .Values.kind }}
    name: {{ quote $name }}
  minReplicaCount: {{ int .Values.autoscaling.minReplicas }}
  maxReplicaCount: {{ include "headwater.maxReplicas" . }}
  cooldownPeriod: {{ int .Values.autoscaling.scaleDownAfterSeconds }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        {{- include "headwater.scalingBehavior" . | nindent 8 }}
  triggers:
    {{- range $watched := prepend ($keda.otherGroups | default list) $keda }}
    {{- range $watched.topics }}
    - type: kafka
      metadata:
        bootstrapServers: {{ join "," $brokers | toJson }}
        consumerGroup: {{ print $kafka.prefix $watched.group | toJson }}
        topic: {{ print $kafka.prefix . | toJson }}
        lagThreshold: {{ int64 $keda.lagPerReplica | quote }}
        # As the service reads a partition with no commit.
        offsetResetPolicy: earliest
        # More replicas would not move a partition that is stuck.
        excludePersistentLag: "true"
        {{- /* KEDA refuses these two if the TriggerAuthentication has them too. */}}
        {{- if not $keda.existingAuthentication }}
        {{- if include "headwater.tls" $ }}
        tls: enable
        {{- end }}
        {{- with $kafka.sasl.mechanism }}
        sasl: {{ get (dict "PLAIN" "plaintext" "SCRAM-SHA-256" "scram_sha256" "SCRAM-SHA-512" "scram_sha512") . }}
        {{- end }}
        {{- end }}
      {{- if or $keda.existingAuthentication $credentials }}
      authenticationRef:
        name: {{ $keda.existingAuthentication | default $name | toJson }}
      {{- end }}
    {{- end }}
    {{- end }}
    {{- if not .Values.autoscaling.minReplicas }}
    # Kafka deletes the commits of a group that stays empty, by default after a week.
    - type: cron
      metadata: {timezone: Etc/UTC, start: 0 3 * * *, end: 10 3 * * *, desiredReplicas: "1"}
    {{- end }}
{{- if and $credentials (not $keda.existingAuthentication) }}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: {{ quote $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "headwater.labels" (list . "service") | nindent 4 }}
spec:
  secretTargetRef:
    {{- range $credentials }}
    - parameter: {{ .file }}
      name: {{ toJson .secret }}
      key: {{ toJson .key }}
    {{- end }}
  {{- if $kafka.sasl.username }}
  configMapTargetRef:
    - {parameter: username, name: {{ quote $name }}, key: KAFKA_SASL_USERNAME}
  {{- end }}
{{- end }}
{{- end }}
