apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: iamroles.iam.example.com
spec:
  group: iam.example.com
  names: { kind: IamRole, plural: iamroles, singular: iamrole }
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      additionalPrinterColumns:
        - { name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status' }
        - { name: Role, type: string, jsonPath: .status.roleArn }
      schema:
        openAPIV3Schema:
          description: AWS rights for the pods that run as the ServiceAccount of the same name.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [statements]
              properties:
                statements:
                  description: The statements of the role's policy.
                  type: array
                  minItems: 1
                  items:
                    type: object
                    required: [actions, resources]
                    properties:
                      effect: { type: string, enum: [Allow, Deny], default: Allow }
                      actions: { type: array, minItems: 1, items: { type: string } }
                      resources: { type: array, minItems: 1, items: { type: string } }
            status:
              type: object
              properties:
                policyArn: { type: string }
                roleArn: { type: string }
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
