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
