name: current
version: 1.30
image: registry.example/cache:2
replicas: 1
marker: '{"version":"1.30.0","steps":["create-service","qualify-image","size-to-replicas"]}'
