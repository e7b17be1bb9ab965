apiVersion: v1
kind: Namespace
metadata:
  annotations:
    addons.k8s.io/cilium: '{"version":"1.16.5","channel":"sample/addons.yaml","manifestHash":"f09d55c1be27"}'
    addons.k8s.io/coredns: '{"version":"1.11.1","channel":"sample/addons.yaml"}'
    addons.k8s.io/dashboard: '{"version":"2.7.0","channel":"sample/addons.yaml"}'
    addons.k8s.io/ingress: '{"version":"1.11.2","channel":"sample/addons.yaml"}'
    addons.k8s.io/metrics-server: '{"version":"v0.7.2","channel":"sample/addons.yaml"}'
    addons.k8s.io/storage: '{"version":"2.5.0","chann'
  name: kube-system
  resourceVersion: "48213"
status:
  phase: Active
