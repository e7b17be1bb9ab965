metadata: {name: orders}
spec: {size: 5, version: "3.4", args: [--snapshot-count=5000]}
status: {operatorVersion: 1.0.0}
