{{- $name := include "errand.name" . }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "errand.labels" . | nindent 4 }}
spec:
  selector: {{- include "errand.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
{{- if .Values.ingress.host }}
---
# /metrics is for the cluster alone, and most of it needs no token, so the ingress sends it to a service with no pods.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-closed
  namespace: {{ .Release.Namespace }}
  labels: {{- include "errand.labels" . | nindent 4 }}
spec:
  ports:
    - {name: http, port: 8080}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "errand.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.ingress.annotations | nindent 4 }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - {hosts: [{{ quote $.Values.ingress.host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote .Values.ingress.host }}
      http:
        paths:
          - path: /metrics
            pathType: Prefix
            backend:
              service: {name: {{ $name }}-closed, port: {name: http}}
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ $name }}, port: {name: http}}
{{- end }}
