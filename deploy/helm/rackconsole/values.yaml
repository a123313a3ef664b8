# The defaults give a console that only reads the cluster, in one pod with a volume. docs/helm.md has examples.

# No image is published: build the Dockerfile, and name your registry here.
image:
  repository: rackconsole
  tag: "" # The chart's appVersion.
  pullPolicy: IfNotPresent
  pullSecrets: [] # Names of Secrets.

# Where people and ranks reach the console. If it is empty, that is the ingress, or else the Service.
url: ""

# The taint key of the nodes that are the console's alone.
pool: ""

# Lets the console cordon nodes and run jobs.
manage:
  enabled: false
  jobNamespaces: [] # The namespaces that profiles may name. They must exist.

# Lets the console place other people's pods. It needs manage.enabled.
steering:
  enabled: false
  admissionPolicy: true # Gates new GPU pods in namespaces with the label rackconsole/steer=true.
  unsteerOnRemoval: true # Has `helm uninstall` release the pods that still wait for the console.

# Holds the SQLite database and ranks' logs. The claim is kept when the release is removed.
volume:
  size: 10Gi
  storageClass: "" # The cluster's default.
  accessMode: ReadWriteOnce # With ReadWriteMany, separate workers need not share a node.
  existingClaim: ""

# Each `secret` below names a Secret of yours in the release's namespace, and `key` is the entry to read.

# Signs sessions and ranks' tokens. Without a Secret of yours, one is generated and kept.
secretKey:
  secret: ""
  key: secret-key

# postgresql://USER:PASSWORD@HOST/NAME, in place of SQLite.
postgresql:
  secret: ""
  key: url

# redis://HOST:PORT/0. With it, the web server, each worker and beat have pods of their own. It needs PostgreSQL.
redis:
  secret: ""
  key: url

# Sign-on by OpenID Connect, which an issuer switches on.
oidc:
  issuer: ""
  clientId: ""
  clientSecret:
    secret: ""
    key: client-secret
  roles: {} # From group to role.
  teams: {} # From group to team.
  defaultRole: "" # For people in none of those groups. If it is empty, they cannot sign in.
  passwords: true
  # Left empty, these take the console's defaults.
  scopes: []
  groupsClaim: ""
  accessHours: null

service:
  type: ClusterIP
  port: 8000
  annotations: {}

ingress:
  enabled: false
  host: ""
  className: ""
  annotations: {}
  tls: true # Whether people come by HTTPS.
  tlsSecret: "" # Without one, the controller's own certificate is used.

# These need the Prometheus Operator's CRDs.
monitoring:
  labels: {} # Those by which your Prometheus selects ServiceMonitors and rules.
  serviceMonitor:
    enabled: false
    interval: 30s
    token: # A viewer's API token.
      secret: rackconsole-metrics
      key: token
  consoleRules: false # Alerts about the console itself.
  gpuRules: false # Alerts about GPUs, from dcgm-exporter.

# The pod that serves pages and the API. Without Redis it does all the work, and there can be only one.
web:
  replicas: 1
  resources:
    requests: {cpu: 500m, memory: 1Gi}

# With Redis: the workers of each queue, and beat.
workers:
  replicas: {decisions: 1, backend: 1, slow: 1}
  resources:
    requests: {cpu: 250m, memory: 512Mi}
beat:
  resources:
    requests: {cpu: 50m, memory: 256Mi}

# Any other setting of docs/settings.md, as text. Use envFrom for those that hold a password.
env: {}
envFrom: []

# These go on every pod, and are written as in a pod.
podAnnotations: {}
podLabels: {}
podSecurityContext:
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
nodeSelector: {}
tolerations: []
priorityClassName: ""
extraVolumes: []
extraVolumeMounts: []
