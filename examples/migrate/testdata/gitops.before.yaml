# Current, but git has brought an old field back.
kind: Collector
metadata:
  name: agent
  namespace: shop
  annotations:
    example.com/migrated: '{"version":"0.12.1","steps":["autoscaler","delete-headless-service","drop-ballast","drop-queued-retry","jaeger-exporter","metrics-address"]}'
spec: {maxReplicas: 4, autoscaler: {maxReplicas: 3}}
