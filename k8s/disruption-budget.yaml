# Generated from deployments/chart by scripts/render-k8s.sh. Change it through an overlay.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "kongo"
  labels:
    app.kubernetes.io/name: "kongo"
    app.kubernetes.io/instance: "kongo"
    app.kubernetes.io/component: service
spec:
  maxUnavailable: 1
  # A pod that cannot join its group must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: "kongo"
      app.kubernetes.io/instance: "kongo"
      app.kubernetes.io/component: service
