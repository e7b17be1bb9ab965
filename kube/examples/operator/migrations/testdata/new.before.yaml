metadata: {name: sessions}
spec: {image: "registry.example.com/kv:3.5"}
