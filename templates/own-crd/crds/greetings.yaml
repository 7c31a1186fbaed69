apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: greetings.__NAME__
spec:
  group: __NAME__
  scope: Namespaced
  names:
    kind: Greeting
    plural: greetings
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Message
          type: string
          jsonPath: .status.message
      schema:
        openAPIV3Schema:
          description: A greeting, which the operator keeps in a ConfigMap of the same name.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [to]
              properties:
                to:
                  description: Whom to greet.
                  type: string
                  maxLength: 64
                  pattern: '^\S'
                salutation:
                  type: string
                  maxLength: 32
                  default: Hello
              x-kubernetes-validations:
                - rule: self.to != self.salutation
                  message: to and salutation must differ
            status:
              type: object
              properties:
                message:
                  description: The text in the ConfigMap.
                  type: string
