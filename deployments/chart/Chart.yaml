apiVersion: v2
name: headwater
description: Runs a Kafka consumer service built on Headwater. The default is Kongo.
type: application
version: 0.1.0
# For matchLabelKeys in a topology spread and a disruption budget's unhealthyPodEvictionPolicy.
kubeVersion: ">=1.27.0-0"
