metadata:
  annotations:
    example.com/migrated: '{"version":"1.1.0","steps":[]}'
  name: old
spec:
  image: cache:1
  replicas: 5
status:
  observedGeneration: 1
