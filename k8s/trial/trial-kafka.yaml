# Generated from deployments/chart by scripts/render-k8s.sh. Change it through an overlay.
apiVersion: v1
kind: Service
metadata:
  name: kongo-kafka
  labels:
    app.kubernetes.io/name: "kongo"
    app.kubernetes.io/instance: "kongo"
    app.kubernetes.io/component: kafka
spec:
  # The broker reaches itself by this name, which must then resolve to its pod with no proxy between.
  clusterIP: None
  publishNotReadyAddresses: true
  ports:
    - name: kafka
      port: 9092
  selector:
    app.kubernetes.io/name: "kongo"
    app.kubernetes.io/instance: "kongo"
    app.kubernetes.io/component: kafka
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kongo-kafka
  labels:
    app.kubernetes.io/name: "kongo"
    app.kubernetes.io/instance: "kongo"
    app.kubernetes.io/component: kafka
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: "kongo"
      app.kubernetes.io/instance: "kongo"
      app.kubernetes.io/component: kafka
  template:
    metadata:
      labels:
        app.kubernetes.io/name: "kongo"
        app.kubernetes.io/instance: "kongo"
        app.kubernetes.io/component: kafka
    spec:
      # The image takes every KAFKA_* variable for a broker property.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: kafka
          image: "apache/kafka:4.1.1"
          env:
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: KAFKA_HEAP_OPTS, value: -Xmx512m}
            - {name: KAFKA_NODE_ID, value: "1"}
            - {name: KAFKA_PROCESS_ROLES, value: "broker,controller"}
            - {name: KAFKA_LISTENERS, value: "PLAINTEXT://:9092,CONTROLLER://localhost:9093"}
            - {name: KAFKA_ADVERTISED_LISTENERS, value: "PLAINTEXT://kongo-kafka.$(POD_NAMESPACE).svc:9092"}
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
