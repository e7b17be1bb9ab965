kind: Addons
metadata:
  name: platform
spec:
  addons:
  - {name: coredns, version: 1.11.3, manifest: coredns/1.11.3.yaml}
  - {name: coredns, version: 1.12.1, manifest: coredns/1.12.1.yaml, kubernetesVersion: ">=1.32.0"}
  - {name: autoscaler, version: 1.30.4, manifest: autoscaler/1.30.yaml, kubernetesVersion: ">=1.30.0 <1.31.0"}
  - {name: autoscaler, version: 1.31.2, manifest: autoscaler/1.31.yaml, kubernetesVersion: ">=1.31.0"}
  - {name: mesh, version: 2.4.0, manifest: mesh/2.4.0.yaml, kubernetesVersion: "<1.33.0"}
