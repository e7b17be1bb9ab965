# The Go type in the tests lacks "legacy" and "weight", and has "novel" and "unknown", which this lacks.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.test.example.com}
spec:
  group: test.example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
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
            properties:
              log: {type: array, items: {type: string}}
              size: {x-kubernetes-int-or-string: true, maximum: 100}
              owner: {type: string}
              legacy: {type: string}
              ports:
                type: array
                items:
                  type: object
                  properties: {name: {type: string}, port: {type: integer}, weight: {type: integer}}
          status:
            type: object
            properties:
              version: {type: string}
              conditions:
                type: array
                items: {type: object, x-kubernetes-preserve-unknown-fields: true}
