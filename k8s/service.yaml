# Generated from deployments/chart by scripts/render-k8s.sh. Change it through an overlay.
apiVersion: v1
kind: Service
metadata:
  name: "kongo"
  labels:
    app.kubernetes.io/name: "kongo"
    app.kubernetes.io/instance: "kongo"
    app.kubernetes.io/component: service
spec:
  # Its use is to find each replica's metrics, also while the replica joins or drains.
  clusterIP: None
  publishNotReadyAddresses: true
  ports:
    - name: http
      port: 8080
      targetPort: http
  selector:
    app.kubernetes.io/name: "kongo"
    app.kubernetes.io/instance: "kongo"
    app.kubernetes.io/component: service
