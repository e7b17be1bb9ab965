# Not touched since 0.8.0: every step has something to do.
kind: Collector
metadata: {name: gateway, namespace: shop}
spec:
  maxReplicas: 6
  args: {metrics-addr: ":8888", mem-ballast-size-mib: 512, log-level: info}
  config:
    processors: {batch: {}, queued_retry: {num_workers: 4}}
    exporters: {otlp: {endpoint: "tempo:4317"}}
    service:
      pipelines:
        traces: {processors: [batch, queued_retry], exporters: [otlp]}
status: {version: 0.8.0}
---
# Needs a person. It stays at the checkpoint after the effect.
kind: Collector
metadata: {name: traces, namespace: billing}
spec:
  config:
    exporters: {jaeger/eu: {endpoint: "jaeger:14250"}}
status: {version: 0.10}
---
# Current, but git has brought an old field back.
kind: Collector
metadata:
  name: agent
  namespace: shop
  annotations:
    example.com/migrated: '{"version":"0.12.1","steps":["autoscaler","delete-headless-service","drop-ballast","drop-queued-retry","jaeger-exporter","metrics-address"]}'
spec: {maxReplicas: 4, autoscaler: {maxReplicas: 3}}
---
kind: Collector
metadata: {name: new, namespace: shop}
spec: {}
---
kind: Collector
metadata: {name: pinned, namespace: lab}
spec: {upgradeStrategy: none}
status: {version: 0.9.0}
---
kind: Collector
metadata: {name: canary, namespace: lab}
spec: {}
status: {version: 0.13.0}
