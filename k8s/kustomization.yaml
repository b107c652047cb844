# Generated from deployments/chart by scripts/render-k8s.sh. Change it through an overlay.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: kongo
    literals:
      - KAFKA_BROKERS=kafka:9092
      - KAFKA_GROUP_PROTOCOL=classic
      - KAFKA_PARTITIONS=12
      - OTEL_SERVICE_NAME=kongo
resources:
  - disruption-budget.yaml
  - service.yaml
  - workload.yaml
