apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: postgresclusters.postgres.example.com
spec:
  group: postgres.example.com
  names: { kind: PostgresCluster, plural: postgresclusters, singular: postgrescluster }
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      additionalPrinterColumns:
        - { name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status' }
        - { name: Status, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message' }
      schema:
        openAPIV3Schema:
          description: One PostgreSQL server, with its storage, migration and backups.
          type: object
          required: [spec]
          properties:
            metadata:
              type: object
              properties:
                # It names a Service, and starts the names of Jobs.
                name: { type: string, maxLength: 40, pattern: "^[a-z]([-a-z0-9]*[a-z0-9])?$" }
            spec:
              type: object
              properties:
                image: { type: string, minLength: 1, default: "postgres:18" }
                storage: { type: string, pattern: "^[1-9][0-9]*[MGT]i$", default: 1Gi }
                migration:
                  description: Runs once the server is up, and again when it changes. It gets libpq's PG* variables.
                  type: object
                  required: [image, command]
                  properties:
                    image: { type: string, minLength: 1 }
                    command: { type: array, minItems: 1, items: { type: string } }
                backup:
                  description: Dumps all databases every night, to a volume of their own.
                  type: object
                  properties:
                    keep: { type: integer, minimum: 1, maximum: 100, default: 7 }
                    storage: { type: string, pattern: "^[1-9][0-9]*[MGT]i$", default: 10Gi }
                applicationNamespace:
                  description: Gets a copy of the credentials, if it has a label that asks for them.
                  type: string
                  maxLength: 63
                  pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
                deletionPolicy:
                  description: Retain leaves the volumes and the password to a later cluster of the same name.
                  type: string
                  enum: [Retain, Delete]
                  default: Retain
            status:
              type: object
              properties:
                host: { type: string }
                observedGeneration: { type: integer }
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, lastTransitionTime]
                    properties:
                      type: { type: string, enum: [Ready] }
                      status: { type: string, enum: ["True", "False"] }
                      reason: { type: string }
                      message: { type: string }
                      lastTransitionTime: { type: string, format: date-time }
                      observedGeneration: { type: integer }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: postgresdatabases.postgres.example.com
spec:
  group: postgres.example.com
  names: { kind: PostgresDatabase, plural: postgresdatabases, singular: postgresdatabase }
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      additionalPrinterColumns:
        - { name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status' }
        - { name: Status, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message' }
      schema:
        openAPIV3Schema:
          description: A database, and a role of the same name that owns it.
          type: object
          required: [spec]
          properties:
            metadata:
              type: object
              properties:
                # It starts the name of a Secret.
                name: { type: string, maxLength: 240 }
            spec:
              type: object
              required: [cluster, name]
              properties:
                cluster:
                  description: A PostgresCluster in the same namespace.
                  type: string
                  maxLength: 40
                  pattern: "^[a-z]([-a-z0-9]*[a-z0-9])?$"
                  x-kubernetes-validations:
                    - { rule: self == oldSelf, message: cannot be changed }
                name:
                  description: The name of the database and the role in PostgreSQL.
                  type: string
                  maxLength: 63
                  pattern: '^[^\x00-\x1f]+$'
                  x-kubernetes-validations:
                    - { rule: self == oldSelf, message: cannot be changed }
                    # PostgreSQL would cut it short, perhaps to someone else's name.
                    - { rule: size(bytes(self)) <= 63, message: must be at most 63 bytes long }
                deletionPolicy:
                  description: Retain leaves the database and the role to a later object of the same name.
                  type: string
                  enum: [Retain, Delete]
                  default: Retain
            status:
              type: object
              properties:
                observedGeneration: { type: integer }
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, lastTransitionTime]
                    properties:
                      type: { type: string, enum: [Ready] }
                      status: { type: string, enum: ["True", "False"] }
                      reason: { type: string }
                      message: { type: string }
                      lastTransitionTime: { type: string, format: date-time }
                      observedGeneration: { type: integer }
