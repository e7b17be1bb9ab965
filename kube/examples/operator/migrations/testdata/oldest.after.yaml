metadata:
  annotations:
    example.com/migrated: '{"version":"1.3.0","steps":["refuse-v2-storage"]}'
  name: orders
spec:
  args:
    - --snapshot-count=5000
  image: registry.example.com/kv:3.4
  replicas: 5
status:
  operatorVersion: 1.0.0
