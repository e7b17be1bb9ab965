name: old
version: 1.0
image: registry.example/cache:1
replicas: 3
marker: '{"version":"1.30.0","steps":["create-service","qualify-image","size-to-replicas"]}'
