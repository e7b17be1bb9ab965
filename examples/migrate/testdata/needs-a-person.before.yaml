# Needs a person. It stays at the checkpoint after the effect.
kind: Collector
metadata: {name: traces, namespace: billing}
spec:
  config:
    exporters: {jaeger/eu: {endpoint: "jaeger:14250"}}
status: {version: 0.10}
