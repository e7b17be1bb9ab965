kind: Collector
metadata:
  annotations:
    example.com/migrated: '{"version":"0.10","steps":["delete-headless-service","drop-ballast","drop-queued-retry","metrics-address"],"target":"0.12.1"}'
  name: traces
  namespace: billing
spec:
  config:
    exporters:
      jaeger/eu:
        endpoint: jaeger:14250
status:
  version: "0.10"
