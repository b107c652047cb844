{{- if .Values.monitoring.serviceMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "headwater.name" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "headwater.labels" (list . "service") | nindent 4 }}
    {{- with .Values.monitoring.serviceMonitor.labels }}{{ include "headwater.strings" . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "headwater.selector" (list . "service") | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.monitoring.serviceMonitor.interval }}
{{- end }}
