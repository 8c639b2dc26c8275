{{- define "errand.name" -}}
{{- (contains "errand" .Release.Name) | ternary .Release.Name (printf "%s-errand" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "errand.selector" -}}
app.kubernetes.io/name: errand
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "errand.labels" -}}
{{ include "errand.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "errand.sandboxNamespace" -}}
{{- $namespace := .Values.sandboxes.namespace | default (printf "%s-sandboxes" (include "errand.name" .)) -}}
{{- if eq $namespace .Release.Namespace }}{{ fail "sandboxes.namespace is the server's own, which holds its secrets: name another" }}{{ end -}}
{{- $namespace -}}
{{- end }}

{{- /* Not empty when the server, or one of its profiles, runs sandboxes in this cluster. */}}
{{- define "errand.usesPods" -}}
{{- if eq .Values.config.sandbox.backend "kubernetes" }}true{{ end -}}
{{- range .Values.config.profiles }}{{ if eq (dig "sandbox" "backend" "" (. | default dict)) "kubernetes" }}true{{ end }}{{ end -}}
{{- end }}

{{- /* Not empty when nothing that must last is in the data folder. */}}
{{- define "errand.stateless" -}}
{{- if and .Values.config.database (dig "storage" "url" "" .Values.config) }}true{{ end -}}
{{- end }}

{{- define "errand.config" -}}
{{- if not .Values.config.github.app_id }}{{ fail "config.github.app_id is missing: copy the App ID from the App's settings page" }}{{ end -}}
{{- if regexMatch "://[^/@]*:[^/@]*@|password=" (.Values.config.database | default "") -}}
{{- fail "config.database holds a password, and would be put in a ConfigMap: use config.database_password_file, with a key of filesSecret" -}}
{{- end -}}
{{- $defaults := dict -}}
{{- if .Values.config.database }}{{ $_ := set $defaults "credentials_key_file" "credentials.key" }}{{ end -}}
{{- with .Values.ingress.host }}{{ $_ := set $defaults "public_url" (printf "https://%s" .) }}{{ end -}}
{{- $fixed := dict "data_dir" "/var/lib/errand/data" "listen" "0.0.0.0:8080" -}}
{{- if include "errand.usesPods" . -}}
{{- $image := required "sandboxImage is missing: build deploy/docker/sandbox.Dockerfile, push it, and name it" .Values.sandboxImage -}}
{{- $_ := set $fixed "sandbox" (dict "image" $image "kubernetes" (dict "namespace" (include "errand.sandboxNamespace" .))) -}}
{{- end -}}
{{- toYaml (mergeOverwrite $defaults (deepCopy .Values.config) $fixed) -}}
{{- end }}
