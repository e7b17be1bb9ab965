apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: caches.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Cache, plural: caches}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [image]
              properties:
                image: {type: string}
                version: {type: string}
                size: {type: integer, minimum: 1, maximum: 99}
                replicas: {type: integer, minimum: 1, maximum: 99}
            status:
              type: object
              properties:
                observedGeneration: {type: integer}
                version: {type: string}
                upgrade: {type: string}
                conditions:
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
