metadata: {name: archive}
spec: {replicas: 3, image: "registry.example.com/kv:3.2", args: [--storage=v2]}
status: {operatorVersion: 1.2.0}
