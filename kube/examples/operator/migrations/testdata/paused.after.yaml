metadata:
  annotations:
    example.com/migrated: '{"version":"1.3.0","steps":["refuse-v2-storage"]}'
  name: standby
spec:
  image: registry.example.com/kv:3.5
  paused: true
  replicas: 3
