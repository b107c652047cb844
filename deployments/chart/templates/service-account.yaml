{{- if (.Values.serviceAccount | default dict).create -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "headwater.serviceAccountName" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "headwater.labels" (list . "service") | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- include "headwater.strings" . | nindent 4 }}
  {{- end }}
{{- end }}
