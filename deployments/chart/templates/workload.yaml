apiVersion: apps/v1
kind: {{ .Values.kind }}
metadata:
  name: {{ include "headwater.name" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "headwater.labels" (list . "service") | nindent 4 }}
spec:
  {{- /* If something else sets the count, an upgrade would reset it or conflict with it. */}}
  {{- if and (eq .Values.autoscaling.mode "none") (not (kindIs "invalid" .Values.replicas)) }}
  replicas: {{ int .Values.replicas }}
  {{- end }}
  minReadySeconds: {{ int .Values.rollout.minReadySeconds }}
  {{- if eq .Values.kind "Deployment" }}
  {{- with include "headwater.warmUpSeconds" . }}
  # A pod that warms up is not ready, and the rollout must not count as stuck meanwhile.
  progressDeadlineSeconds: {{ add (int .) 600 }}
  {{- end }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: {{ toJson .Values.rollout.maxSurge }}
      maxUnavailable: 0
  {{- else }}
  serviceName: {{ include "headwater.name" . | quote }}
  # Replicas that start together share one rebalance.
  podManagementPolicy: Parallel
  {{- with include "headwater.stateSize" . }}
  # The state is in Kafka too, so a volume is worth keeping only for a pod that comes back.
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ toJson . }}}}
        {{- with $.Values.stateVolume.storageClassName }}
        storageClassName: {{ toJson . }}
        {{- end }}
  {{- end }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "headwater.selector" (list . "service") | nindent 6 }}
  template:
    {{- include "headwater.pod" (list . "service") | nindent 4 }}
