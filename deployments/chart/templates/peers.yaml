{{- $peers := .Values.peers | default dict -}}
{{- if $peers.enabled -}}
{{- if not $peers.existingSecret }}
{{- $name := include "headwater.peerSecret" . }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "headwater.labels" (list . "service") | nindent 4 }}
data:
  {{- /* An upgrade keeps the token, so that old and new pods trust each other. */}}
  token: {{ dig "data" "token" (randAlphaNum 40 | b64enc) (lookup "v1" "Secret" .Release.Namespace $name) | quote }}
{{- end }}
{{- if $peers.networkPolicy.enabled }}
{{- if and .Values.monitoring.serviceMonitor.enabled (not $peers.networkPolicy.alsoFrom) }}
{{- fail "peers.networkPolicy.alsoFrom: name the pods of Prometheus, which could not reach /metrics otherwise" }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "headwater.name" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "headwater.labels" (list . "service") | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "headwater.selector" (list . "service") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: http}]
      from:
        - podSelector:
            matchLabels:
              {{- include "headwater.selector" (list . "service") | nindent 14 }}
    {{- with $peers.networkPolicy.alsoFrom }}
    - from: {{ toJson . }}
    {{- end }}
{{- end }}
{{- end }}
