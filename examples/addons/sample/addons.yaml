kind: Addons
metadata:
  name: platform
spec:
  addons:
  - {name: coredns, version: 1.11.3, manifest: coredns/1.11.3.yaml}
  - {name: coredns, version: 1.12.1, manifest: coredns/1.12.1.yaml, kubernetesVersion: ">=1.32.0"}
  - {name: autoscaler, version: 1.30, manifest: autoscaler/1.30.yaml, kubernetesVersion: ">=1.30.0 <1.31.0"}
  - {name: cilium, version: 1.16.5, manifest: cilium/1.16.5.yaml, manifestHash: 7c41e0b9a2d3}
  - {name: metrics-server, version: 0.7.2, manifest: metrics-server/0.7.2.yaml}
  - {name: ingress, version: 1.10.4, manifest: ingress/1.10.4.yaml}
  - {name: pod-security, version: 1.0.0, manifest: psp/1.0.0.yaml, kubernetesVersion: "<1.25.0"}
  - {name: storage, version: 2.4.0, manifest: storage/2.4.0.yaml}
