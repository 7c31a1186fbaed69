# Kinds that are written by hand less often.
apiVersion: v1
kind: Endpoints
metadata: { name: legacy }
subsets: [{ addresses: [{ ip: 192.0.2.10 }], ports: [{ name: sql, port: 5432 }] }]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: { name: legacy-1, labels: { kubernetes.io/service-name: legacy } }
addressType: IPv4
endpoints: [{ addresses: [192.0.2.10], hostname: first }]
ports: [{ name: sql, port: 5432, protocol: TCP }]
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: { name: edge }
spec:
  controller: example.com/edge
  parameters: { apiGroup: example.com, kind: Edge, name: main, scope: Namespace, namespace: edge }
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: { name: urgent }
value: 100000
preemptionPolicy: Never
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: { name: sandbox }
handler: sandbox
scheduling:
  { nodeSelector: { example.com/sandbox: "true" }, tolerations: [{ key: sandbox, operator: Exists }] }
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: { name: v1.metrics.example.com }
spec:
  group: metrics.example.com
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: { name: metrics, namespace: default }
---
apiVersion: v1
kind: ReplicationController
metadata: { name: legacy }
spec:
  template:
    metadata: { labels: { app: legacy } }
    spec: { containers: [{ name: legacy, image: "example.com/legacy:1" }] }
---
apiVersion: v1
kind: Namespace
metadata: { name: shop, labels: { pod-security.kubernetes.io/enforce: restricted } }
