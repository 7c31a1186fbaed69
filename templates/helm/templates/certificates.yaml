{{- if .Values.certManager.enabled }}
{{- $name := include "__CHART__.fullname" . }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-webhooks
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "__CHART__.labels" . | nindent 4 }}
spec:
  secretName: {{ $name }}-webhooks-tls
  dnsNames:
    - {{ $name }}-webhooks.{{ .Release.Namespace }}.svc
  issuerRef:
    {{- .Values.certManager.issuerRef | default (dict "name" (printf "%s-ca" $name)) | toYaml | nindent 4 }}
{{- if not .Values.certManager.issuerRef }}
{{- /* A CA of its own outlives the certificate, so the API server trusts the old and the new one during a renewal. */}}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-ca
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "__CHART__.labels" . | nindent 4 }}
spec:
  ca:
    secretName: {{ $name }}-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-ca
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "__CHART__.labels" . | nindent 4 }}
spec:
  isCA: true
  commonName: {{ $name }}-ca
  secretName: {{ $name }}-ca
  duration: 87600h
  privateKey:
    rotationPolicy: Never
  issuerRef:
    name: {{ $name }}-selfsigned
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-selfsigned
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "__CHART__.labels" . | nindent 4 }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
