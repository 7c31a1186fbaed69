{{- /*
Renders nothing. It compares the release with the operator's running Deployments, whoever installed them, and fails
if two would handle one object at the same time, or if a shared Lease would keep one from its own namespaces.
*/}}
{{- if and .Values.checkOtherInstalls (gt (int .Values.replicaCount) 0) }}

{{- $coordinated := ne "__MODE__" "none" }}
{{- /* Whether every object that the operator handles is in one of watchNamespaces. */}}
{{- $divisible := __DIVISIBLE__ }}

{{- $self := printf "%s/%s" .Release.Namespace (include "__CHART__.fullname" .) }}
{{- $lease := include "__CHART__.lease" . }}
{{- $watched := .Values.watchNamespaces | default list | sortAlpha }}

{{- range (lookup "apps/v1" "Deployment" "" "").items }}
  {{- $labels := .spec.selector.matchLabels | default dict }}
  {{- if and (eq (get $labels "app.kubernetes.io/name") "__CHART__") (gt (int .spec.replicas) 0) }}
    {{- $other := printf "%s/%s" .metadata.namespace .metadata.name }}
    {{- $env := dict }}
    {{- range .spec.template.spec.containers }}
      {{- range .env }}
        {{- $_ := set $env .name .value }}
      {{- end }}
    {{- end }}
    {{- $itsLease := get (.metadata.annotations | default dict) "__NAME__/crdkit-lease" }}
    {{- $itWatches := $env.CRDKIT_NAMESPACES | default "" | splitList "," | compact | sortAlpha }}
    {{- $both := concat $watched $itWatches }}
    {{- $apart := and $divisible $watched $itWatches (eq (len $both) (len (uniq $both))) }}
    {{- $sharesLease := eq $lease $itsLease }}

    {{- if eq $other $self }}
      {{- if and $coordinated (not $sharesLease) (not $apart) }}
        {{- fail "old and new pods would both lead while leaseName or the operator's coordination changes. Upgrade with replicaCount=0 first, and wait for the pods to end" }}
      {{- end }}
    {{- else if and (not $sharesLease) (not $apart) }}
      {{- $fix := ternary "Give each its own watchNamespaces, or remove that one" "Remove that one first" $divisible }}
      {{- fail (printf "the Deployment %s already handles objects that this release would handle. %s" $other $fix) }}
    {{- else if and $sharesLease (ne (join "," $watched) (join "," $itWatches)) }}
      {{- fail (printf "the Deployment %s watches other namespaces under the same Lease, so some objects would not be handled. Give each its own leaseName and watchNamespaces" $other) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- end }}
