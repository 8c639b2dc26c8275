# The images of deploy/docker, built from one commit and pushed to your registry. Both are required.
image: ""
sandboxImage: ""
# These are the server's. For the sandboxes, make Secrets in their namespace, and name them in
# config.sandbox.kubernetes.image_pull_secrets.
imagePullSecrets: []

# More than one needs config.database and config.storage.
replicas: 1

# The operator's errand.yml. The chart sets data_dir and listen, and fills in the sandbox section.
config:
  github:
    app_id: 0
  limits:
    # Caches are dropped above this. Keep it below persistence.size.
    total_disk: 40GiB
  log:
    format: json
  sandbox:
    backend: kubernetes

# A Secret of yours, whose keys appear as files beside errand.yml: app.pem and webhook-secret, perhaps client-secret,
# and with config.database also credentials.key, which seals the signing key and the credentials there.
filesSecret: errand-files
# A Secret of yours, whose keys become the server's variables, such as ANTHROPIC_API_KEY. It may be absent.
envSecret: errand-env

sandboxes:
  # Default: RELEASE-sandboxes. Nothing else should run there, as the server may exec into each of its pods.
  namespace: ""
  createNamespace: true

# The data folder. It is not used once config.database and config.storage hold all that lasts.
persistence:
  size: 50Gi
  storageClass: ""

serviceAccount:
  # Such as the role that lets the server call Bedrock or S3.
  annotations: {}

ingress:
  # Leave it empty for none. It also sets config.public_url.
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

resources:
  requests: {cpu: 250m, memory: 512Mi}
  limits: {memory: 2Gi}
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
