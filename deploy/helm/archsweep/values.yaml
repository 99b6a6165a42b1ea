image:
  # Required: where you pushed the image that deploy/Containerfile builds.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# text or json.
logFormat: json

tokens:
  # A Secret with the keys read, submit and agent, each with tokens of 16 or more characters, one on
  # each line. Pods present the first. With none, the chart makes tokens and keeps them on upgrades.
  existingSecret: ""

tls:
  # A Secret with tls.crt, tls.key and ca.crt, as cert-manager writes them, valid for
  # RELEASE-coordinator.NAMESPACE.svc. With none, the chart makes one for 825 days and keeps it.
  existingSecret: ""
  # More names for the certificate that the chart makes, such as that of a load balancer.
  extraHosts: []

coordinator:
  # TOML, as in configs/coordinator.toml. The chart sets the address, certificate and token files.
  settings: |
    keep_for = "180d"
    keep_size = "30 GiB"
  storage:
    # Leave room above keep_size for live runs.
    size: 50Gi
    # The default is the cluster's. It must support flock.
    className: ""
  service:
    type: ClusterIP
    annotations: {}
  resources:
    requests: { cpu: 500m, memory: 1Gi }
  nodeSelector: {}
  tolerations: []

# Any one of these marks a node with a GPU, for pools with GPUs and no `replicas` or `nodeSelector`.
gpuNodes:
  # From NVIDIA's GPU Operator. With the device plugin alone, set it by hand.
  - { key: nvidia.com/gpu.present, operator: In, values: ["true"] }
  # From GKE.
  - { key: cloud.google.com/gke-accelerator, operator: Exists }
  # From Node Feature Discovery, as the device plugin's own chart sets it up.
  - { key: feature.node.kubernetes.io/pci-10de.present, operator: In, values: ["true"] }

# What each pool has unless it gives the key itself.
agentDefaults:
  # null runs an agent on every node that `nodeSelector` or `gpuNodes` matches; a number runs that many.
  replicas: null
  # GPUs for each agent, which no other pod can use while it runs. With 0, it only builds.
  gpus: 1
  # Such as nvidia.com/mig-1g.10gb for a MIG slice.
  gpuResource: nvidia.com/gpu
  # `nvidia`, where that is not the nodes' default runtime.
  runtimeClassName: ""
  # Where GKE mounts the driver, as the agent's LD_LIBRARY_PATH. "" keeps the image's own.
  libraryPath: /usr/local/nvidia/lib64
  nodeSelector: {}
  tolerations:
    - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
  # TOML, as in configs/agent.toml. `run --pool` goes by its `pool`, and not by the name in `agents`.
  settings: |
    build_slots = 4
  resources:
    requests: { cpu: "1", memory: 4Gi }
  # For arrays and builds. Caches are trimmed to half of it, and a pod that outgrows it is replaced.
  cacheSize: 20Gi

# Pools by name; `gpu: null` removes this one. configs/helm-values.yaml has more examples.
agents:
  gpu: {}

nightly:
  enabled: true
  schedule: "0 2 * * *"
  timeZone: Etc/UTC
  # What follows `archsweep`. Findings and gaps make the Job fail.
  args: [canary, --timeout, 4h]
  # The source of a volume that is mounted at /suite, such as { configMap: { name: kernels } }.
  suiteVolume: {}
  # More variables, such as ARCHSWEEP_WEBHOOK from a Secret.
  env: []
  resources:
    requests: { cpu: 100m, memory: 512Mi }
