metadata:
  name: archive
spec:
  args:
    - --storage=v2
  image: registry.example.com/kv:3.2
  replicas: 3
status:
  operatorVersion: 1.2.0
