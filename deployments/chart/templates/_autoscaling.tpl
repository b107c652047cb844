{{/* A replica beyond the partition count would get no work. */}}
{{- define "headwater.maxReplicas" -}}
{{- min .Values.kafka.partitions (.Values.autoscaling.maxReplicas | default .Values.kafka.partitions) -}}
{{- end -}}

{{- define "headwater.scalingBehavior" -}}
scaleUp:
  # A new replica restores state before it lowers the load, so wait to see its effect.
  stabilizationWindowSeconds: 60
scaleDown:
  stabilizationWindowSeconds: {{ int .Values.autoscaling.scaleDownAfterSeconds }}
{{- end -}}
