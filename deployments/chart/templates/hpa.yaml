{{- if eq .Values.autoscaling.mode "hpa" -}}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ include "headwater.name" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "headwater.labels" (list . "service") | nindent 4 }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: {{ .Values.kind }}
    name: {{ include "headwater.name" . | quote }}
  minReplicas: {{ int .Values.autoscaling.minReplicas }}
  maxReplicas: {{ include "headwater.maxReplicas" . }}
  metrics:
    # Not the whole pod's CPU, which an injected sidecar would distort.
    - type: ContainerResource
      containerResource:
        name: cpu
        container: service
        target:
          type: Utilization
          averageUtilization: {{ int .Values.autoscaling.hpa.cpuPercent }}
  behavior:
    {{- include "headwater.scalingBehavior" . | nindent 4 }}
{{- end }}
