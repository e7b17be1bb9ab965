kind: Collector
metadata:
  annotations:
    example.com/migrated: '{"version":"0.12.1","steps":["autoscaler","delete-headless-service","drop-ballast","drop-queued-retry","jaeger-exporter","metrics-address"]}'
  name: new
  namespace: shop
spec: {}
