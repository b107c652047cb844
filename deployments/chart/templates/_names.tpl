{{- define "headwater.name" -}}
{{- $name := .Values.fullnameOverride | default .Release.Name -}}
{{- /* The longest suffix, the simulator Job's, must still fit a 63-character label. */ -}}
{{- if not (regexMatch "^[a-z]([-a-z0-9]{0,42}[a-z0-9])?$" $name) -}}
{{- fail (printf "the name %q cannot name a Service: set fullnameOverride to at most 44 lower-case letters, digits and hyphens, starting with a letter" $name) -}}
{{- end -}}
{{- $name -}}
{{- end -}}

{{/* These two take the root and a component: service, simulator or kafka. */}}
{{- define "headwater.selector" -}}
app.kubernetes.io/name: {{ include "headwater.name" (first .) | quote }}
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "headwater.labels" -}}
{{ include "headwater.selector" . }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- with (first .).Values.commonLabels }}
{{ include "headwater.strings" . }}
{{- end }}
{{- end -}}

{{- define "headwater.serviceAccountName" -}}
{{- .Values.serviceAccountName | default (ternary (include "headwater.name" .) "" (eq true (dig "create" false (.Values.serviceAccount | default dict)))) -}}
{{- end -}}

{{- define "headwater.image" -}}
{{- if .digest }}{{ .repository }}@{{ .digest }}{{ else }}{{ .repository }}:{{ .tag }}{{ end -}}
{{- end -}}

{{/*
Writes a map's values as strings, whatever YAML took them for. JSON keeps every character of a text, and writes a
large number without an exponent.
*/}}
{{- define "headwater.strings" -}}
{{- $lines := list -}}
{{- range $key, $value := . -}}
{{- if not (kindIs "invalid" $value) -}}
{{- $lines = append $lines (printf "%s: %s" (toJson $key) (ternary $value (toJson $value) (kindIs "string" $value) | toJson)) -}}
{{- end -}}
{{- end -}}
{{- join "\n" $lines -}}
{{- end -}}

{{/* The Secret with the token by which the replicas trust each other. */}}
{{- define "headwater.peerSecret" -}}
{{ .Values.peers.existingSecret | default (printf "%s-peers" (include "headwater.name" .)) }}
{{- end -}}
