kind: Collector
metadata:
  annotations:
    example.com/migrated: '{"version":"0.12.1","steps":["autoscaler","delete-headless-service","drop-ballast","drop-queued-retry","jaeger-exporter","metrics-address"]}'
  name: gateway
  namespace: shop
spec:
  args:
    log-level: info
  autoscaler:
    maxReplicas: 6
  config:
    exporters:
      otlp:
        endpoint: tempo:4317
    processors:
      batch: {}
    service:
      pipelines:
        traces:
          exporters:
            - otlp
          processors:
            - batch
      telemetry:
        metrics:
          address: :8888
status:
  version: 0.8.0
