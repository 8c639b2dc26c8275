{{- $name := include "errand.name" . }}
{{- $stateless := include "errand.stateless" . }}
{{- if and (gt (int .Values.replicas) 1) (not $stateless) }}
{{- fail "replicas is above 1, and several servers need config.database and config.storage.url" }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "errand.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.serviceAccount.annotations | nindent 4 }}
automountServiceAccountToken: {{ not (empty (include "errand.usesPods" .)) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "errand.labels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.replicas }}
  # An old server must not run on a database that a new one has migrated.
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "errand.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "errand.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{- merge (dict "checksum/config" (include "errand.config" . | sha256sum)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      # The server saves each job's work before it stops.
      terminationGracePeriodSeconds: 150
      imagePullSecrets: {{- toYaml .Values.imagePullSecrets | nindent 8 }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise each start would open the signing key to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: errand
          image: {{ required "image is missing: build deploy/docker/server.Dockerfile, push it, and name it" .Values.image | quote }}
          args: [serve, --config, /etc/errand/errand.yml]
          {{- with .Values.envSecret }}
          envFrom:
            - secretRef: {name: {{ quote . }}, optional: true}
          {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          # At its start the server migrates the database and tries a sandbox, which may have an image to pull.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/errand, readOnly: true}
            - {name: data, mountPath: /var/lib/errand}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: settings
          projected:
            defaultMode: 288 # 0440
            sources:
              - configMap: {name: {{ $name }}}
              - secret: {name: {{ required "filesSecret is missing: name the Secret that holds app.pem" .Values.filesSecret | quote }}}
        - name: data
          {{- if $stateless }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim: {claimName: {{ $name }}}
          {{- end }}
        - {name: tmp, emptyDir: {}}
{{- if not $stateless }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "errand.labels" . | nindent 4 }}
  # It holds the signing key and all unfinished work.
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .Values.persistence.size }}}
{{- end }}
