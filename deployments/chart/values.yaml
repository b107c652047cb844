# Objects are named after the release, unless this is set.
fullnameOverride: ""

image:
  # The default is what `docker build -t kongo:dev .` makes.
  repository: kongo
  tag: dev
  # sha256:..., which wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# The program's arguments. Kubernetes expands $(VARIABLE) in them. null means none, except [check] for an image named kongo.
args: null

# Deployment, or StatefulSet for static group membership.
kind: Deployment

# For a service with disk.State. A StatefulSet claims a volume for each pod, so that a restart is warm. A Deployment
# gets an emptyDir, which every new pod rebuilds from Kafka. Kubernetes lets no upgrade change a StatefulSet's claims.
stateVolume:
  # Such as 20Gi; empty for no volume.
  size: ""
  # Empty means the cluster's default.
  storageClassName: ""

# Has every pod keep a copy of all partitions' state, so that none pauses for a restore. Each then needs the memory
# or the stateVolume for all of it.
standby:
  enabled: false
  # The longest that a new pod waits for its copy before it takes partitions and turns ready.
  warmUpSeconds: 600

# Ignored under an autoscaler. null leaves the count to `kubectl scale`, also through upgrades.
replicas: 3

# The time to drain after SIGTERM. The pod's grace period is five seconds longer.
shutdownTimeoutSeconds: 25

# Serves the probes and /metrics.
port: 8080

kafka:
  # HOST:PORT, as a list or separated by commas. Empty means the trial broker if that is on, or else kafka:9092.
  brokers: []
  # Goes before every topic and group name.
  prefix: ""
  # The partitions of the input topic. Missing topics are created with this many, and autoscalers stop here.
  partitions: 12
  # classic, or consumer for KIP-848, which needs Kafka 4.
  groupProtocol: classic
  # How long a silent replica keeps its partitions. 0 means 15 for a Deployment and 60 for a StatefulSet.
  sessionTimeoutSeconds: 0
  tls:
    # Trusts the image's CA certificates. An existingSecret turns TLS on by itself.
    enabled: false
    existingSecret: ""
    # A second Secret with the certificate and key, such as that of a Strimzi KafkaUser. They default to user.crt and user.key.
    clientSecret: ""
    # The entries of that Secret. Leave out the CA to trust the image's; add the certificate and key for mutual TLS.
    keys:
      ca: ca.crt
      cert: ""
      key: ""
      keyPassword: ""
  sasl:
    # PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER. The first and the last need TLS, or settings: {KAFKA_TLS: false}.
    mechanism: ""
    existingSecret: ""
    # For a Secret that holds only the password, as that of a Strimzi KafkaUser does.
    username: ""
    keys:
      username: username
      password: password

# Lets the replicas ask each other, for queries of state and for the console's view of the whole service.
# They do so over mutual TLS, with certificates that they derive from the token.
peers:
  enabled: false
  # A Secret whose entry "token" has at least 16 characters. Without one the chart makes it, and keeps it through
  # upgrades. Tools that only run `helm template`, such as Argo CD, need their own.
  existingSecret: ""
  # Admits only the replicas themselves to their pods, and those in alsoFrom.
  networkPolicy:
    enabled: true
    # As "from" in a NetworkPolicy: Prometheus, and the callers of the service's own routes.
    alsoFrom: []

# For a service with database.Module.
database:
  # A Secret with the postgres:// URL, and the entry that has it. CloudNativePG's is called uri.
  existingSecret: ""
  key: url
  # The size of each pod's pool; 0 means 10. During a rollout the server must have room for those of the old pods and the new.
  maxConnections: 0

# Further environment variables, such as LOG_LEVEL, WORKERS, KAFKA_PROPERTY_* or the service's own. They go into a
# ConfigMap exactly as written, and a change rolls the pods.
settings: {}

# Names of existing Secrets whose entries become environment variables.
settingsFromSecrets: []

# As in a pod's spec.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# Containers as in a pod's spec, and the hooks of the service's own. The simulator gets none of them.
initContainers: []
sidecars: []
lifecycle: {}
# Added to the grace period, for the time that a preStop hook takes.
extraGraceSeconds: 0

# GOMEMLIMIT is the memory limit less a quarter, and at least less 64Mi: librdkafka's memory is outside Go's count.
# With a stateVolume, so is STATE_CACHE_BYTES, which is then a further quarter unless the settings name it.
# There is no CPU limit, because a throttled replica hands its partitions over slowly.
resources:
  requests:
    cpu: 250m
    memory: 512Mi
  limits:
    memory: 512Mi

rollout:
  # All new pods join together and then all old ones leave, so no partition moves to a pod that is about to go.
  # Lower it if the cluster has no room for twice the pods. A StatefulSet replaces one pod at a time.
  maxSurge: 100%
  # How long a new pod must stay ready before an old one goes.
  minReadySeconds: 5

probes:
  # How long the program may take to answer /livez for the first time. It does not wait for Kafka.
  startupSeconds: 120

disruptionBudget:
  enabled: true
  maxUnavailable: 1

# Node labels to spread the pods over, each with ScheduleAnyway or DoNotSchedule. Set one to null to drop it.
topologySpread:
  kubernetes.io/hostname: ScheduleAnyway
  topology.kubernetes.io/zone: ScheduleAnyway

autoscaling:
  # none, hpa (on CPU) or keda (on lag).
  mode: none
  # Only keda can go to 0. It then runs a replica for ten minutes a day, so that Kafka keeps the commits.
  minReplicas: 1
  # 0, or anything above kafka.partitions, means kafka.partitions.
  maxReplicas: 0
  # Every step is a rebalance, so load must stay low this long before replicas go.
  scaleDownAfterSeconds: 300
  hpa:
    # Of the CPU request.
    cpuPercent: 70
  keda:
    # Required, without kafka.prefix. Kongo's are kongo and [kongo.events].
    group: ""
    topics: []
    # The service's other groups, those of its retry topics too: [{group: billing-retry, topics: [orders-retry]}].
    otherGroups: []
    # true for a service with wall-clock timers. Nothing wakes it for those, so minReplicas 0 is refused.
    wallClockTimers: false
    lagPerReplica: 10000
    # An existing TriggerAuthentication. Without one, the chart makes it from kafka.tls and kafka.sasl.
    existingAuthentication: ""

monitoring:
  # These two need the Prometheus Operator. Its selectors decide which labels they must have.
  serviceMonitor:
    enabled: false
    interval: 15s
    labels: {}
  alerts:
    enabled: false
    labels: {}
    # The PromQL label matchers of this service's series. Empty means those that the ServiceMonitor gives them.
    selector: ""
    # The lag, in offsets, above which growth is worth an alert.
    lag: 10000
    # Your own copy of docs/runbook.md, to whose entries the alerts link. Empty means that in Headwater's repository.
    runbookUrl: ""
  # A ConfigMap for Grafana's dashboard sidecar. The dashboard serves all services, so enable it for one.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"

# For a first try.
trial:
  # One broker with no security, which loses its data with its pod.
  kafka:
    enabled: false
    image: apache/kafka:4.1.1
  # A Job that runs the service's image with these arguments.
  simulator:
    enabled: false
    args: [simulate, --rounds=100, --rate=1000]

# The pods' ServiceAccount, which must exist unless the chart creates it.
serviceAccountName: ""
serviceAccount:
  # Named after the release, unless serviceAccountName is set.
  create: false
  # Such as those of a cloud's workload identity.
  annotations: {}
  # Whether the pods get its API token.
  mountToken: false
# For every object, and the pods of the service and the simulator.
commonLabels: {}
priorityClassName: ""
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

# Together these meet the "restricted" pod security level.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
