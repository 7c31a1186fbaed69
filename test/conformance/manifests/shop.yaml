# A web shop: what a team that runs a stateless service would keep in its repository.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
  labels: { app.kubernetes.io/name: storefront, app.kubernetes.io/version: "2.4.1" }
spec:
  replicas: 3
  revisionHistoryLimit: 5
  minReadySeconds: 10
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxSurge: 25%, maxUnavailable: 0 }
  selector:
    matchLabels: { app: storefront }
  template:
    metadata:
      labels: { app: storefront, tier: web }
      annotations: { prometheus.io/port: "9090" }
    spec:
      serviceAccountName: storefront
      terminationGracePeriodSeconds: 45
      securityContext: { runAsUser: 1000, fsGroup: 2000, seccompProfile: { type: RuntimeDefault } }
      initContainers:
        - name: migrate
          image: example.com/storefront:2.4.1
          args: [migrate]
          envFrom: [{ secretRef: { name: database } }, { prefix: SHOP_, configMapRef: { name: settings } }]
      containers:
        - name: web
          image: example.com/storefront:2.4.1
          ports: [{ name: http, containerPort: 8080 }, { name: metrics, containerPort: 9090, protocol: TCP }]
          env:
            - { name: LOG_LEVEL, value: info }
            - { name: PASSWORD, valueFrom: { secretKeyRef: { name: database, key: password } } }
            - { name: POD_IP, valueFrom: { fieldRef: { fieldPath: status.podIP } } }
            - { name: MEMORY, valueFrom: { resourceFieldRef: { resource: limits.memory, divisor: 1Mi } } }
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { cpu: 1, memory: 512Mi }
          readinessProbe: { httpGet: { path: /ready, port: http }, periodSeconds: 5, successThreshold: 2 }
          livenessProbe: { tcpSocket: { port: 8080 }, initialDelaySeconds: 15 }
          lifecycle: { preStop: { sleep: { seconds: 5 } } }
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
          volumeMounts:
            - { name: settings, mountPath: /etc/shop/shop.toml, subPath: shop.toml }
            - { name: cache, mountPath: /var/cache/shop }
      volumes:
        - name: settings
          configMap: { name: settings, defaultMode: 0440, items: [{ key: shop.toml, path: shop.toml }] }
        - { name: cache, emptyDir: { sizeLimit: 1Gi } }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: { matchLabels: { app: storefront } }
---
apiVersion: v1
kind: Service
metadata: { name: storefront }
spec:
  selector: { app: storefront }
  ports: [{ name: http, port: 80, targetPort: http }, { name: metrics, port: 9090, appProtocol: http }]
---
apiVersion: v1
kind: Service
metadata: { name: storefront-public }
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  loadBalancerSourceRanges: [192.0.2.0/24]
  sessionAffinity: ClientIP
  sessionAffinityConfig: { clientIP: { timeoutSeconds: 600 } }
  selector: { app: storefront }
  ports: [{ port: 443, targetPort: 8080, nodePort: 30443 }]
---
apiVersion: v1
kind: Service
metadata: { name: payments }
spec: { type: ExternalName, externalName: payments.example.com }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: storefront }
spec:
  ingressClassName: nginx
  tls: [{ hosts: [shop.example.com, "*.shop.example.com"], secretName: storefront-tls }]
  rules:
    - host: shop.example.com
      http:
        paths:
          - { path: /, pathType: Prefix, backend: { service: { name: storefront, port: { name: http } } } }
          - { path: /pay, pathType: Exact, backend: { service: { name: payments, port: { number: 443 } } } }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: settings }
data: { shop.toml: "currency = 'EUR'", THEME: dark }
binaryData: { logo.png: iVBORw0KGgo= }
---
apiVersion: v1
kind: Secret
metadata: { name: storefront-tls }
type: kubernetes.io/tls
data: { tls.crt: Y2VydGlmaWNhdGU=, tls.key: a2V5 }
---
apiVersion: v1
kind: Secret
metadata: { name: registry }
type: kubernetes.io/dockerconfigjson
stringData: { .dockerconfigjson: '{"auths":{}}' }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: { name: storefront }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: storefront }
  minReplicas: 3
  maxReplicas: 20
  metrics:
    - { type: Resource, resource: { name: cpu, target: { type: Utilization, averageUtilization: 70 } } }
    - { type: Pods, pods: { metric: { name: requests }, target: { type: AverageValue, averageValue: 1k } } }
  behavior:
    scaleDown:
      { stabilizationWindowSeconds: 300, policies: [{ type: Percent, value: 10, periodSeconds: 60 }] }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: storefront }
spec: { minAvailable: 50%, selector: { matchLabels: { app: storefront } } }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: storefront }
spec:
  podSelector: { matchLabels: { app: storefront } }
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: ingress } } }]
      ports: [{ port: http }]
  egress:
    - to: [{ ipBlock: { cidr: 10.0.0.0/8, except: [10.1.0.0/16] } }]
      ports: [{ protocol: TCP, port: 5432, endPort: 5440 }]
