# The Go type in the tests is for v2. It lacks "weight", and the storage version lacks "fresh" and "limit".
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.test.example.com}
spec:
  group: test.example.com
  names: {kind: Gadget, plural: gadgets}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              size: {type: integer}
              replicas: {type: integer}
              tuning: &tuning
                type: object
                properties: {size: {type: integer, default: 3}, replicas: {type: integer}}
              config: &free {type: object, x-kubernetes-preserve-unknown-fields: true}
              settings: *free
              ports: &ports {type: array, items: *free}
              listeners: *ports
              grid: {type: array, items: *ports}
              plain: &plain
                type: array
                items: {type: object, properties: {port: {type: integer}}}
              persistence: &disk
                type: object
                properties: {enabled: {type: boolean, default: true}, class: {type: string}}
              storage: *disk
              net: &net
                type: object
                properties: {disableTLS: {type: boolean}, tls: {type: boolean, default: true}, mode: {type: string, default: auto}}
              pool: &pool
                type: object
                properties: {size: {type: integer}, replicas: {type: integer, default: 1}}
              count: {type: integer}
              image: {type: string}
              mounts: *ports
              env: *ports
  - name: v2
    served: true
    storage: false
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              size: {type: integer}
              replicas: {type: integer}
              fresh: {type: integer}
              tuning: *tuning
              config: *free
              settings: *free
              ports: *ports
              listeners: *ports
              grid: {type: array, items: *ports}
              plain: *plain
              persistence: *disk
              storage: *disk
              net: *net
              pool: *pool
              count: {type: integer}
              limit: {type: integer}
              image: {type: string}
              mounts: *ports
              env: *ports
