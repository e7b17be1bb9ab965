kind: Collector
metadata: {name: new, namespace: shop}
spec: {}
