# The names, types and constraints of cert-manager's CertificateRequest, so that the example needs no download.
# In a real cluster cert-manager installs its own CRD; never apply this one over it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: certificaterequests.cert-manager.io
spec:
  group: cert-manager.io
  scope: Namespaced
  names: { kind: CertificateRequest, plural: certificaterequests, singular: certificaterequest }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          description: Asks an issuer to sign one CSR.
          properties:
            spec:
              type: object
              required: [issuerRef, request]
              properties:
                request: { type: string, format: byte, description: "The CSR, as PEM." }
                issuerRef:
                  type: object
                  description: Who should sign.
                  required: [name]
                  properties:
                    group: { type: string }
                    kind: { type: string }
                    name: { type: string }
                duration:
                  { type: string, description: "How long the certificate should last, such as 2160h." }
                isCA: { type: boolean, description: Whether the certificate may sign others. }
                usages:
                  type: array
                  description: What the key may be used for.
                  x-kubernetes-list-type: atomic
                  items:
                    type: string
                    enum:
                      [
                        signing,
                        digital signature,
                        content commitment,
                        key encipherment,
                        key agreement,
                        data encipherment,
                        cert sign,
                        crl sign,
                        encipher only,
                        decipher only,
                        any,
                        server auth,
                        client auth,
                        code signing,
                        email protection,
                        s/mime,
                        ipsec end system,
                        ipsec tunnel,
                        ipsec user,
                        timestamping,
                        ocsp signing,
                        microsoft sgc,
                        netscape sgc,
                      ]
                username: { type: string }
                uid: { type: string }
                groups: { type: array, items: { type: string }, x-kubernetes-list-type: atomic }
                extra:
                  type: object
                  additionalProperties: { type: array, items: { type: string } }
            status:
              type: object
              properties:
                ca: { type: string, format: byte, description: "The signer's own certificate, as PEM." }
                certificate: { type: string, format: byte, description: "What was issued, as PEM." }
                failureTime: { type: string, format: date-time, description: When the signer gave up. }
                conditions:
                  type: array
                  description: An approver sets Approved or Denied, and the signer sets Ready.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [status, type]
                    properties:
                      type: { type: string }
                      status: { type: string, enum: ["True", "False", Unknown] }
                      reason: { type: string }
                      message: { type: string }
                      lastTransitionTime: { type: string, format: date-time }
