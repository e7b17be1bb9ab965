# This needs a Service for the operator's port 9443, and a caBundle, such as cert-manager injects.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: mongodb-operator
webhooks:
  - name: mongodbs.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {namespace: mongodb-system, name: mongodb-operator, path: /validate}
    rules:
      - {apiGroups: [example.com], apiVersions: [v1], resources: [mongodbs], operations: [CREATE, UPDATE]}
    # So the operator can save its state while no replica answers.
    matchConditions:
      - {name: new-version, expression: "oldObject == null || object.spec.version != oldObject.spec.version"}
