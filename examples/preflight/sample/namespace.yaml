apiVersion: v1
kind: Namespace
metadata:
  annotations:
    addons.k8s.io/autoscaler: '{"version":"1.30.4"}'
    addons.k8s.io/coredns: '{"version":"1.11.3"}'
    addons.k8s.io/mesh: '{"version":"2.4.0"}'
  name: kube-system
