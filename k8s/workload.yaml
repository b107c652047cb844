# Generated from deployments/chart by scripts/render-k8s.sh. Change it through an overlay.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "kongo"
  labels:
    app.kubernetes.io/name: "kongo"
    app.kubernetes.io/instance: "kongo"
    app.kubernetes.io/component: service
spec:
  replicas: 3
  minReadySeconds: 5
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: "100%"
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: "kongo"
      app.kubernetes.io/instance: "kongo"
      app.kubernetes.io/component: service
  template:
    metadata:
      labels:
        app.kubernetes.io/name: "kongo"
        app.kubernetes.io/instance: "kongo"
        app.kubernetes.io/component: service
    spec:
      terminationGracePeriodSeconds: 30
      # A Service named kafka would otherwise add KAFKA_PORT and more.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: "kubernetes.io/hostname"
          whenUnsatisfiable: ScheduleAnyway
          maxSkew: 1
          # Pods that a rollout is about to remove do not count.
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: "kongo"
              app.kubernetes.io/instance: "kongo"
              app.kubernetes.io/component: service
        - topologyKey: "topology.kubernetes.io/zone"
          whenUnsatisfiable: ScheduleAnyway
          maxSkew: 1
          # Pods that a rollout is about to remove do not count.
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: "kongo"
              app.kubernetes.io/instance: "kongo"
              app.kubernetes.io/component: service
      containers:
        - name: service
          image: "kongo:dev"
          imagePullPolicy: IfNotPresent
          args: ["check"]
          envFrom:
            - configMapRef:
                name: "kongo"
          # These must agree with the rest of this spec, so they stand in it.
          env:
            - name: HTTP_ADDR
              value: ":8080"
            - name: SHUTDOWN_TIMEOUT
              value: 25s
            - name: GOMEMLIMIT
              value: 384MiB
          ports:
            - name: http
              containerPort: 8080
          startupProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 1
            timeoutSeconds: 3
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 3
            failureThreshold: 3
          # Shows the cause of a failed start in `kubectl describe pod`.
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 250m
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: headwater-tmp, mountPath: /tmp}
      volumes:
        - {name: headwater-tmp, emptyDir: {}}
