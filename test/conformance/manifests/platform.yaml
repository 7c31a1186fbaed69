# What a platform team installs: an agent on each node, its rights, and the limits of a namespace.
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: agent }
spec:
  updateStrategy: { rollingUpdate: { maxUnavailable: 10% } }
  selector: { matchLabels: { app: agent } }
  template:
    metadata: { labels: { app: agent } }
    spec:
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      nodeSelector: { kubernetes.io/os: linux }
      tolerations:
        - { operator: Exists, effect: NoSchedule }
        - { key: example.com/drain, value: soon, effect: NoExecute, tolerationSeconds: 60 }
      containers:
        - name: agent
          image: example.com/agent:3
          ports: [{ name: health, containerPort: 9100, hostPort: 9100 }]
          livenessProbe: { grpc: { port: 9100 } }
          securityContext: { privileged: true }
          volumeMounts:
            - { name: logs, mountPath: /var/log, mountPropagation: Bidirectional }
            - { name: identity, mountPath: /run/identity }
      volumes:
        - { name: logs, hostPath: { path: /var/log, type: Directory } }
        - name: identity
          projected:
            sources:
              - serviceAccountToken: { path: token, expirationSeconds: 3600 }
              - configMap: { name: authority, items: [{ key: ca.crt, path: ca.crt }] }
              - downwardAPI: { items: [{ path: labels, fieldRef: { fieldPath: metadata.labels } }] }
---
apiVersion: v1
kind: Pod
metadata: { name: toolbox, finalizers: [example.com/audit] }
spec:
  restartPolicy: Never
  activeDeadlineSeconds: 3600
  hostname: toolbox
  hostAliases: [{ ip: 192.0.2.7, hostnames: [mirror.example.com] }]
  dnsPolicy: None
  dnsConfig: { nameservers: [192.0.2.53], searches: [example.com], options: [{ name: ndots, value: "2" }] }
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{ matchExpressions: [{ key: example.com/spot, operator: DoesNotExist }] }]
  initContainers:
    - {
        name: proxy,
        image: "example.com/proxy:1",
        restartPolicy: Always,
        startupProbe: { tcpSocket: { port: 15000 } },
      }
  containers: [{ name: shell, image: "example.com/toolbox:1", stdin: true, tty: true }]
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: agent }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: agent }
rules:
  - { apiGroups: [""], resources: [nodes, pods], verbs: [get, list, watch] }
  - { nonResourceURLs: [/metrics], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: agent }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: agent }
subjects: [{ kind: ServiceAccount, name: agent, namespace: default }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: deployer }
rules: [{ apiGroups: [apps], resources: [deployments], resourceNames: [storefront], verbs: [get, patch] }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: deployer }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: deployer }
subjects: [{ kind: Group, name: developers, apiGroup: rbac.authorization.k8s.io }]
---
apiVersion: v1
kind: ResourceQuota
metadata: { name: team }
spec: { hard: { requests.cpu: "20", limits.memory: 64Gi, pods: "50", count/jobs.batch: "10" } }
---
apiVersion: v1
kind: LimitRange
metadata: { name: team }
spec:
  limits:
    - {
        type: Container,
        min: { cpu: 10m },
        defaultRequest: { cpu: 100m },
        default: { cpu: 500m },
        max: { cpu: 4 },
      }
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: { name: gateway }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: gateway }
  maxReplicas: 5
  targetCPUUtilizationPercentage: 80
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: { name: agent }
spec: { holderIdentity: agent-0, leaseDurationSeconds: 15, renewTime: "2030-01-31T12:00:00.000000Z" }
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: { name: policy }
webhooks:
  - name: pods.policy.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 5
    clientConfig: { service: { name: policy, namespace: default, path: /validate } }
    rules: [{ operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods] }]
