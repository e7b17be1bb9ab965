apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mongodbs.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: MongoDB, plural: mongodbs}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Wanted, type: string, jsonPath: .spec.version}
        - {name: Upgrade, type: string, jsonPath: '.status.conditions[?(@.type=="Upgraded")].message'}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          x-kubernetes-validations:
            - {rule: "self.metadata.name.matches('^[a-z]([-a-z0-9]{0,50}[a-z0-9])?$')", message: "the name must suit a Service, and have at most 52 characters"}
          properties:
            spec:
              type: object
              required: [version, volumeSize]
              properties:
                version: {type: string, pattern: '^\d+\.\d+(\.\d+)?$'}
                finalizeUpTo: {type: string, pattern: '^\d+\.\d+$'}
                volumeSize:
                  type: string
                  pattern: '^[1-9]\d{0,5}[MGT]i?$'
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: "this operator does not grow volumes"}
            status:
              type: object
              default: {observedGeneration: -1}
              properties:
                observedGeneration: {type: integer}
                upgrade: {type: string}
                conditions:
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
