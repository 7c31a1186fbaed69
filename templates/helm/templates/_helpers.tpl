{{/*
The name of the release's objects. It is fit to name a Service, with room for a suffix.
*/}}
{{- define "__CHART__.fullname" -}}
{{- $name := .Release.Name | replace "." "-" }}
{{- if not (contains "__CHART__" $name) }}
{{- $name = printf "%s-__CHART__" $name }}
{{- end }}
{{- if regexMatch "^[0-9]" $name }}
{{- $name = printf "operator-%s" $name }}
{{- end }}
{{- if gt (len $name) 50 }}
{{- $name = printf "%s-%s" (trunc 41 $name) (sha256sum $name | trunc 8) }}
{{- end }}
{{- .Values.fullnameOverride | default $name }}
{{- end }}

{{/*
The name of objects outside the release's namespace. Releases in different namespaces may have the same name.
*/}}
{{- define "__CHART__.clusterName" -}}
{{ include "__CHART__.fullname" . }}.{{ .Release.Namespace }}
{{- end }}

{{/*
The coordination mode, and the Lease's namespace and name. Replicas see each other only if they agree on all three.
*/}}
{{- define "__CHART__.lease" -}}
__MODE__ {{ __LEASE_NAMESPACE__ | default .Release.Namespace }}/{{ .Values.leaseName | default "__NAME__" }}
{{- end }}

{{- define "__CHART__.selectorLabels" -}}
app.kubernetes.io/name: "__CHART__"
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{- define "__CHART__.labels" -}}
{{ include "__CHART__.selectorLabels" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimAll "-_." | quote }}
{{- end }}

{{- define "__CHART__.image" -}}
{{- with .Values.image }}
{{- .repository }}{{ with .tag }}:{{ . }}{{ end }}{{ with .digest }}@{{ . }}{{ end }}
{{- end }}
{{- end }}
