apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: webapps.web.example.com
spec:
  group: web.example.com
  names: { kind: WebApp, plural: webapps, singular: webapp }
  scope: Namespaced
  # Name the operator's namespace here. Until it has added its caBundle, v1alpha1 is refused, not stored unconverted.
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        service: { name: web-example-com-webhooks, namespace: default, path: /convert, port: 9443 }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: &subresources
        status: {}
        scale: { specReplicasPath: .spec.replicas, statusReplicasPath: .status.readyReplicas }
      additionalPrinterColumns:
        - { name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status' }
        - { name: URL, type: string, jsonPath: .status.url }
      schema:
        openAPIV3Schema:
          description: An HTTP server, run as a Deployment behind a Service.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [container]
              properties:
                replicas: &replicas { type: integer, minimum: 0, default: 1 }
                container:
                  type: object
                  required: [image]
                  properties:
                    image: &image { type: string, minLength: 1 }
                    port: &port { type: integer, minimum: 1, maximum: 65535, default: 8080 }
                    envFromSecret: &secret
                      description: A Secret whose entries become environment variables. The pods roll when it changes.
                      type: string
            status: &status
              type: object
              properties:
                url: { type: string }
                readyReplicas: { type: integer }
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
    - name: v1alpha1
      served: true
      storage: false
      subresources: *subresources
      schema:
        openAPIV3Schema:
          description: The first version of WebApp, whose spec is flat.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [image]
              properties:
                replicas: *replicas
                image: *image
                port: *port
                secretName: *secret
            status: *status
