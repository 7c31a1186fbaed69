# A database with its storage, and the Jobs that look after it.
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: database }
spec:
  serviceName: database
  replicas: 3
  podManagementPolicy: Parallel
  updateStrategy: { type: RollingUpdate, rollingUpdate: { partition: 1 } }
  persistentVolumeClaimRetentionPolicy: { whenDeleted: Retain, whenScaled: Delete }
  selector:
    matchExpressions: [{ key: app, operator: In, values: [database] }]
  template:
    metadata: { labels: { app: database } }
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector: { matchLabels: { app: database } }
      containers:
        - name: postgres
          image: example.com/postgres:17
          ports: [{ name: sql, containerPort: 5432 }]
          startupProbe: { exec: { command: [pg_isready] }, failureThreshold: 30 }
          resources: { requests: { memory: 2Gi, cpu: 0.5 }, limits: { memory: 2Gi } }
          volumeMounts:
            - { name: data, mountPath: /var/lib/postgresql }
            - { name: certificates, mountPath: /etc/tls, readOnly: true }
      volumes: [{ name: certificates, secret: { secretName: database-tls, defaultMode: 0400 } }]
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        { accessModes: [ReadWriteOnce], storageClassName: fast, resources: { requests: { storage: 20Gi } } }
---
apiVersion: v1
kind: Service
metadata: { name: database }
spec: { clusterIP: None, selector: { app: database }, ports: [{ name: sql, port: 5432 }] }
---
apiVersion: v1
kind: Secret
metadata: { name: database }
type: kubernetes.io/basic-auth
stringData: { username: shop, password: not-a-real-one }
---
apiVersion: batch/v1
kind: CronJob
metadata: { name: backup }
spec:
  schedule: "*/30 1-5 * * mon-fri"
  timeZone: Europe/Paris
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 3
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: dump
              image: example.com/postgres:17
              command: [pg_dumpall, -f, /backup/all.sql]
              volumeMounts: [{ name: backup, mountPath: /backup }]
          volumes: [{ name: backup, persistentVolumeClaim: { claimName: backup } }]
---
apiVersion: batch/v1
kind: Job
metadata: { name: reindex }
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 2
  ttlSecondsAfterFinished: 3600
  podFailurePolicy:
    rules: [{ action: FailJob, onExitCodes: { containerName: reindex, operator: In, values: [2, 42] } }]
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: reindex
          image: example.com/reindex:1
          resources: { limits: { example.com/gpu: 1 } }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: backup }
spec: { accessModes: [ReadWriteMany], volumeMode: Filesystem, resources: { requests: { storage: 100Gi } } }
---
apiVersion: v1
kind: PersistentVolume
metadata: { name: backup }
spec:
  capacity: { storage: 100Gi }
  accessModes: [ReadWriteMany]
  persistentVolumeReclaimPolicy: Retain
  nfs: { server: files.example.com, path: /exports/backup }
---
apiVersion: v1
kind: PersistentVolume
metadata: { name: node-1-disk }
spec:
  capacity: { storage: 500Gi }
  accessModes: [ReadWriteOnce]
  storageClassName: fast
  local: { path: /mnt/disk }
  nodeAffinity:
    required:
      nodeSelectorTerms:
        [{ matchExpressions: [{ key: kubernetes.io/hostname, operator: In, values: [node-1] }] }]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: { name: fast }
provisioner: disk.csi.example.com
parameters: { type: ssd }
reclaimPolicy: Delete
volumeBindingMode: WaitForFirstConsumer
