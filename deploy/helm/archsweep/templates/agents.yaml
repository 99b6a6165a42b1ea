{{- range $poolName, $given := .Values.agents }}
{{- if kindIs "map" $given }}
{{- /* Key by key, since `merge` would pass over a 0 and join two selectors. */}}
{{- $pool := deepCopy $.Values.agentDefaults }}
{{- range $key, $value := $given }}
{{- if not (or (hasKey $pool $key) (eq $key "replicas")) }}
{{- fail (printf "agents.%s.%s is not a key of agentDefaults" $poolName $key) }}
{{- end }}
{{- $_ := set $pool $key $value }}
{{- end }}
{{- $name := printf "%s-agent-%s" $.Release.Name $poolName }}
{{- $labels := include "archsweep.labels" (list $ (printf "agent-%s" $poolName)) }}
{{- $onEveryNode := kindIs "invalid" $pool.replicas }}
{{- $resources := deepCopy ($pool.resources | default dict) }}
{{- if $pool.gpus }}
{{- $_ := set $resources "limits" (set ($resources.limits | default dict) $pool.gpuResource $pool.gpus) }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
data:
  agent.toml: {{ $pool.settings | default "" | quote }}
---
apiVersion: apps/v1
kind: {{ ternary "DaemonSet" "Deployment" $onEveryNode }}
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  {{- if $onEveryNode }}
  updateStrategy:
    rollingUpdate: { maxUnavailable: 25% }
  {{- else }}
  replicas: {{ $pool.replicas }}
  # A new pod may need the GPU that an old one holds.
  strategy: { type: Recreate }
  {{- end }}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        checksum/settings: {{ $pool.settings | default "" | sha256sum | quote }}
    spec:
      {{- include "archsweep.pod" $ | nindent 6 }}
      {{- with $pool.runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      nodeSelector: {{- toYaml $pool.nodeSelector | nindent 8 }}
      {{- /* The scheduler finds a GPU for a Deployment's pod, but a DaemonSet goes by labels alone. */}}
      {{- if and $onEveryNode $pool.gpus (not $pool.nodeSelector) $.Values.gpuNodes }}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              {{- range $.Values.gpuNodes }}
              - matchExpressions: [{{ toJson . }}]
              {{- end }}
      {{- end }}
      tolerations: {{- toYaml $pool.tolerations | nindent 8 }}
      # No probe: an agent opens no port, replaces its own workers, and exits when it cannot go on.
      containers:
        - name: agent
          args: [agent, --config, /etc/archsweep/settings/agent.toml]
          {{- include "archsweep.container" $ | nindent 10 }}
            - { name: ARCHSWEEP_TOKEN_FILE, value: /etc/archsweep/secrets/token }
            {{- if and $pool.cacheSize (not (regexMatch "(?m)^ *cache_size" (toString $pool.settings))) }}
            {{- $size := toString $pool.cacheSize }}
            {{- $unit := regexFind "[A-Za-z]*$" $size }}
            # Half the volume, since the caches grow between trims and running work needs room too.
            - { name: ARCHSWEEP_CACHE_SIZE, value: {{ printf "%.2f %sB" (divf (trimSuffix $unit $size) 2) $unit | quote }} }
            {{- end }}
            {{- with $pool.libraryPath }}
            - { name: LD_LIBRARY_PATH, value: {{ quote . }} }
            {{- end }}
          resources: {{- toYaml $resources | nindent 12 }}
          volumeMounts:
            - { name: home, mountPath: /var/lib/archsweep }
            - { name: tmp, mountPath: /tmp }
            - { name: settings, mountPath: /etc/archsweep/settings, readOnly: true }
            - { name: secrets, mountPath: /etc/archsweep/secrets, readOnly: true }
      volumes:
        - { name: home, emptyDir: { sizeLimit: {{ $pool.cacheSize }} } }
        - { name: tmp, emptyDir: {} }
        - { name: settings, configMap: { name: {{ $name }} } }
        - {{- include "archsweep.credentials" (list $ "agent") | nindent 10 }}
{{- end }}
{{- end }}
