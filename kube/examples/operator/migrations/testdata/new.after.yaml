metadata:
  annotations:
    example.com/migrated: '{"version":"1.3.0","steps":["refuse-v2-storage","size-to-replicas","version-to-image"]}'
  name: sessions
spec:
  image: registry.example.com/kv:3.5
