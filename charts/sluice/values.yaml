# The image of the operator and of its workers.
image:
  repository: sluice
  # By default the chart's appVersion.
  tag: ''
  # sha256:... It wins over the tag.
  digest: ''
  pullPolicy: IfNotPresent

# Names of pull Secrets. Workers use them too, so each must also exist in every namespace that has a sink.
imagePullSecrets: []

# The namespaces whose sinks the operator serves. It then gets a Role in each, and nothing cluster-wide.
# Empty means the whole cluster.
watchNamespaces: []

crds:
  # Whether this release installs and upgrades the CRDs. They stay when it is uninstalled.
  install: true

rbac:
  # Whether the built-in admin, edit and view roles cover sinks. Not with watchNamespaces.
  aggregate: true

admissionPolicy:
  # Whoever may not create Deployments in a namespace must be able to get each Secret and ConfigMap that their spec
  # names, and cannot choose its account, priority, tolerations, pod labels or pod annotations. An S3Sink or a
  # source of theirs needs a key, or their right to impersonate its account. It takes cluster-wide rights to install.
  enabled: true
  # The only addresses that any spec may give, such as http://iggy.*.svc:3000. Empty means all. A star also matches
  # dots, so end the host with a domain of your own. An S3Sink without endpoints counts as giving
  # https://s3.REGION.amazonaws.com, and with assumeRole also https://sts.REGION.amazonaws.com.
  allowedEndpoints: []

# Labels for every object of the chart but the CRDs, and every object and pod that the operator makes.
commonLabels: {}

# For the operator and the workers: trace, debug, info, warn, error, fatal or silent.
logLevel: info

operator:
  # One leads and the others stand by. Workers keep running without any.
  replicas: 1
  # How often each worker is asked for its state.
  pollInterval: 5s
  # The shortest time between two writes of a sink's status that change only its counters.
  counterInterval: 30s
  resources:
    requests: { cpu: 50m, memory: 192Mi }
    limits: { cpu: '1', memory: 512Mi }
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ''

workers:
  # A whole image reference, where the workers are to run another image than the operator, of its minor version.
  image: ''
  # Which accounts spec.serviceAccountName may name: any, or labelled (with sluice.dev/workers=true).
  serviceAccounts: any
  # For every worker's pod. A spec's own amounts and node labels win, and its tolerations are added.
  defaults:
    resources:
      requests: { cpu: 100m, memory: 256Mi }
      limits: { memory: 512Mi }
    nodeSelector: {}
    tolerations: []
  # More variables for every worker, as in a container, such as {name: HTTPS_PROXY, value: http://proxy:3128}.
  env: []
  # A change of these values reaches running sinks in stages: one first, then as many at once as have come back.
  rollout:
    # The most sinks that restart at once.
    maxUnavailable: 10
    # The rollout halts when a sink's pod fails, or the sink has not come back in this time.
    timeout: 5m

# Where workers reach Google, if not at the public endpoints. A sink cannot set these.
google:
  # Such as https://bigquery-ENDPOINT.p.googleapis.com, for Private Service Connect.
  bigqueryApiUrl: ''
  bigqueryStorageUrl: ''
  # Where a BigQuerySource exchanges an OAuth refresh token, in place of https://oauth2.googleapis.com/token.
  tokenUrl: ''
  # HOST or HOST:PORT of the metadata server that hands out tokens.
  metadataHost: ''

networkPolicy:
  enabled: false
  # Who may read the metrics of the operator and the workers, as NetworkPolicy peers.
  metricsFrom: []
  # Where the operator finds the API server, after the Service address is translated. No cidrs means any address.
  apiServer:
    cidrs: []
    ports: [443, 6443]
  # The namespaces that get a policy for workers. By default watchNamespaces.
  workerNamespaces: []
  # Egress rules for workers, to which DNS is added. With none, their egress is left as it is.
  workerEgress: []

monitoring:
  # Which objects to make: none, prometheus-operator (PodMonitor, PrometheusRule), or gke (PodMonitoring, Rules).
  provider: none
  interval: 30s
  # Labels for those objects, such as the one by which your Prometheus selects them.
  labels: {}
  alerts:
    # It takes effect with a provider.
    enabled: true
    # Names of alerts to leave out.
    disabled: []
    # Labels for every alert, to route by.
    labels: {}
  dashboard:
    # A ConfigMap for Grafana's sidecar.
    enabled: false
    labels: { grafana_dashboard: '1' }
    annotations: {}
