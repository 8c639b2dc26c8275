apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "errand.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "errand.labels" . | nindent 4 }}
data:
  errand.yml: |
    {{- include "errand.config" . | nindent 4 }}
