apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "headwater.name" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "headwater.labels" (list . "service") | nindent 4 }}
data:
  {{- include "headwater.settings" . | nindent 2 }}
