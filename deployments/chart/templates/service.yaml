apiVersion: v1
kind: Service
metadata:
  name: {{ include "headwater.name" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "headwater.labels" (list . "service") | nindent 4 }}
spec:
  # Its use is to find each replica's metrics, also while the replica joins or drains.
  clusterIP: None
  publishNotReadyAddresses: true
  ports:
    - name: http
      port: {{ int .Values.port }}
      targetPort: http
  selector:
    {{- include "headwater.selector" (list . "service") | nindent 4 }}
