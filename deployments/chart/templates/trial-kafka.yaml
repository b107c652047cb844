{{- if .Values.trial.kafka.enabled -}}
{{- $name := printf "%s-kafka" (include "headwater.name" .) -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "headwater.labels" (list . "kafka") | nindent 4 }}
spec:
  # The broker reaches itself by this name, which must then resolve to its pod with no proxy between.
  clusterIP: None
  publishNotReadyAddresses: true
  ports:
    - name: kafka
      port: 9092
  selector:
    {{- include "headwater.selector" (list . "kafka") | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "headwater.labels" (list . "kafka") | nindent 4 }}
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- include "headwater.selector" (list . "kafka") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "headwater.selector" (list . "kafka") | nindent 8 }}
    spec:
      # The image takes every KAFKA_* variable for a broker property.
      enableServiceLinks: false
      automountServiceAccountToken: false
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ toJson . }}
        {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: kafka
          image: {{ toJson .Values.trial.kafka.image }}
          env:
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: KAFKA_HEAP_OPTS, value: -Xmx512m}
            - {name: KAFKA_NODE_ID, value: "1"}
            - {name: KAFKA_PROCESS_ROLES, value: "broker,controller"}
            - {name: KAFKA_LISTENERS, value: "PLAINTEXT://:9092,CONTROLLER://localhost:9093"}
            - {name: KAFKA_ADVERTISED_LISTENERS, value: "PLAINTEXT://{{ $name }}.$(POD_NAMESPACE).svc:9092"}
            - {name: KAFKA_CONTROLLER_LISTENER_NAMES, value: CONTROLLER}
            - {name: KAFKA_CONTROLLER_QUORUM_VOTERS, value: "1@localhost:9093"}
            - {name: KAFKA_LOG_DIRS, value: /var/lib/kafka/data}
            - {name: KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR, value: "1"}
            - {name: KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR, value: "1"}
            - {name: KAFKA_TRANSACTION_STATE_LOG_MIN_ISR, value: "1"}
            - {name: KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS, value: "0"}
          ports:
            - name: kafka
              containerPort: 9092
          readinessProbe:
            tcpSocket: {port: kafka}
            periodSeconds: 3
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 1Gi}
          # The image writes its configuration at start-up, so its root cannot be read-only.
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /var/lib/kafka/data}
      volumes:
        - {name: data, emptyDir: {}}
{{- end }}
