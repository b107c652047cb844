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
    {{- range $keda.topics }}
    - type: kafka
      metadata:
        bootstrapServers: {{ join "," $brokers | toJson }}
        consumerGroup: {{ print $kafka.prefix $keda.group | toJson }}
        topic: {{ print $kafka.prefix . | toJson }}
        lagThreshold: {{ int64 $keda.lagPerReplica | quote }}
        # As the service reads a partition with no commit.
        offsetResetPolicy: earliest
        {{- /* KEDA refuses these two if the TriggerAuthentication has them too. */}}
        {{- if not $keda.existingAuthentication }}
        {{- if or $kafka.tls.enabled $kafka.tls.existingSecret }}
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
{{- end }}
{{- end }}
