# Bind this to the operator's service account.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mongodb-operator
rules:
  - {apiGroups: [example.com], resources: [mongodbs], verbs: [get, list, watch, patch]}
  - {apiGroups: [example.com], resources: [mongodbs/status], verbs: [patch]}
  - {apiGroups: [example.com], resources: [mongodbs/finalizers], verbs: [update]} # for blockOwnerDeletion
  - {apiGroups: [apps], resources: [statefulsets], verbs: [get, list, watch, create, update]}
  - {apiGroups: [""], resources: [services], verbs: [list, watch, create, update]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [create, patch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [mongodb-operator], verbs: [get, update]}
