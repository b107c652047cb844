# Generated from deployments/chart by scripts/render-k8s.sh. Change it through an overlay.
apiVersion: batch/v1
kind: Job
metadata:
  name: kongo-simulator-4d332963
  labels:
    app.kubernetes.io/name: "kongo"
    app.kubernetes.io/instance: "kongo"
    app.kubernetes.io/component: simulator
spec:
  # The simulator gives up on a broker that is still starting.
  backoffLimit: 10
  template:
    metadata:
      labels:
        app.kubernetes.io/name: "kongo"
        app.kubernetes.io/instance: "kongo"
        app.kubernetes.io/component: simulator
    spec:
      restartPolicy: OnFailure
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
      containers:
        - name: simulator
          image: "kongo:dev"
          imagePullPolicy: IfNotPresent
          args: ["simulate","--rounds=100","--rate=1000"]
          envFrom:
            - configMapRef:
                name: "kongo"
          # These must agree with the rest of this spec, so they stand in it.
          env:
            - name: HTTP_ADDR
              value: "off"
            - name: SHUTDOWN_TIMEOUT
              value: 25s
            - name: GOMEMLIMIT
              value: 384MiB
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
