{{- if .Values.monitoring.dashboard.enabled -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "headwater.name" . }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "headwater.labels" (list . "service") | nindent 4 }}
    {{- with .Values.monitoring.dashboard.labels }}{{ include "headwater.strings" . | nindent 4 }}{{ end }}
data:
  headwater.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
