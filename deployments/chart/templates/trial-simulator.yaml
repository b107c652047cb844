{{- if .Values.trial.simulator.enabled -}}
{{- $pod := include "headwater.pod" (list . "simulator") -}}
{{- /* A Job's pod cannot be changed, so another pod needs another name. */ -}}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "headwater.name" . }}-simulator-{{ sha256sum $pod | trunc 8 }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "headwater.labels" (list . "simulator") | nindent 4 }}
spec:
  # The simulator gives up on a broker that is still starting.
  backoffLimit: 10
  template:
    {{- $pod | nindent 4 }}
{{- end }}
