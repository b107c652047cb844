{{/* The pod template of the service or the simulator. Takes the root and that component. */}}
{{- define "headwater.pod" -}}
{{- $root := first . -}}
{{- $values := $root.Values -}}
{{- $service := eq (last .) "service" -}}
{{- $credentials := include "headwater.credentials" $root | fromJsonArray -}}
{{- $database := include "headwater.databaseSecret" $root -}}
{{- $state := and $service (include "headwater.stateSize" $root) -}}
{{- $scratch := and $state (eq $values.kind "Deployment") -}}
{{- /* The root is read-only, and records that wait for their turn in time order need files. */ -}}
{{- $tmp := true -}}
{{- range $values.extraVolumeMounts }}{{ if eq (clean .mountPath) "/tmp" }}{{ $tmp = false }}{{ end }}{{ end -}}
{{- $annotations := deepCopy ($values.podAnnotations | default dict) -}}
{{- if $service }}{{ $_ := set $annotations "checksum/settings" (include "headwater.settings" $root | sha256sum) }}{{ end -}}
{{- $args := $values.args -}}
{{- if and (kindIs "invalid" $args) (eq (base $values.image.repository) "kongo") }}{{ $args = list "check" }}{{ end -}}
metadata:
  labels:
    {{- include "headwater.selector" . | nindent 4 }}
    {{- with $values.commonLabels }}{{ include "headwater.strings" . | nindent 4 }}{{ end }}
    {{- with $values.podLabels }}{{ include "headwater.strings" . | nindent 4 }}{{ end }}
  {{- with $annotations }}
  annotations:
    {{- include "headwater.strings" . | nindent 4 }}
  {{- end }}
spec:
  {{- if not $service }}
  restartPolicy: OnFailure
  {{- end }}
  terminationGracePeriodSeconds: {{ add $values.shutdownTimeoutSeconds 5 $values.extraGraceSeconds }}
  # A Service named kafka would otherwise add KAFKA_PORT and more.
  enableServiceLinks: false
  automountServiceAccountToken: {{ dig "mountToken" false ($values.serviceAccount | default dict) }}
  {{- with include "headwater.serviceAccountName" $root }}
  serviceAccountName: {{ toJson . }}
  {{- end }}
  {{- range $field := list "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
  {{- with get $values $field }}
  {{ $field }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  {{- with $values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ toJson . }}
    {{- end }}
  {{- end }}
  securityContext:
    {{- toYaml $values.podSecurityContext | nindent 4 }}
  {{- if and $service $values.topologySpread }}
  topologySpreadConstraints:
    {{- range $key, $otherwise := $values.topologySpread }}
    {{- if $otherwise }}
    - topologyKey: {{ toJson $key }}
      whenUnsatisfiable: {{ $otherwise }}
      maxSkew: 1
      {{- if eq $values.kind "Deployment" }}
      # Pods that a rollout is about to remove do not count.
      matchLabelKeys: [pod-template-hash]
      {{- end }}
      labelSelector:
        matchLabels:
          {{- include "headwater.selector" $ | nindent 10 }}
    {{- end }}
    {{- end }}
  {{- end }}
  {{- if and $service $values.initContainers }}
  initContainers: {{ toJson $values.initContainers }}
  {{- end }}
  containers:
    - name: {{ last . }}
      image: {{ include "headwater.image" $values.image | toJson }}
      imagePullPolicy: {{ $values.image.pullPolicy }}
      {{- with ternary $args $values.trial.simulator.args $service }}
      args: {{ toJson . }}
      {{- end }}
      envFrom:
        - configMapRef:
            name: {{ include "headwater.name" $root | quote }}
        {{- range $values.settingsFromSecrets }}
        - secretRef:
            name: {{ toJson . }}
        {{- end }}
      # These must agree with the rest of this spec, so they stand in it.
      env:
        - name: HTTP_ADDR
          value: {{ ternary (printf ":%d" (int $values.port)) "off" $service | quote }}
        - name: SHUTDOWN_TIMEOUT
          value: {{ int $values.shutdownTimeoutSeconds }}s
        {{- $limit := include "headwater.memoryLimit" $root | int64 }}
        {{- $cache := 0 }}
        {{- if $state }}
        - name: STATE_DIR
          value: /var/lib/headwater
        {{- if not (get ($values.settings | default dict) "MALLOC_ARENA_MAX") }}
        # Pebble's cache comes from malloc, and each of glibc's arenas keeps what was freed in it.
        - name: MALLOC_ARENA_MAX
          value: "1"
        {{- end }}
        {{- with get ($values.settings | default dict) "STATE_CACHE_BYTES" }}
        {{- $cache = div (int64 .) 1048576 }}
        {{- else }}
        {{- with $cache = div $limit 4 }}
        - name: STATE_CACHE_BYTES
          value: {{ mul . 1048576 | quote }}
        {{- end }}
        {{- end }}
        {{- end }}
        {{- if and $limit (not (get ($values.settings | default dict) "GOMEMLIMIT")) }}
        - name: GOMEMLIMIT
          {{- $heap := sub $limit (add $cache (max 64 (div $limit 4))) }}
          {{- if lt $heap 32 }}{{ fail "settings.STATE_CACHE_BYTES: it leaves the service less than 32Mi of resources.limits.memory" }}{{ end }}
          value: {{ $heap }}MiB
        {{- end }}
        {{- if and $service (eq $values.kind "StatefulSet") }}
        - name: POD_NAME
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
        - name: POD_NAMESPACE
          valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
        - name: KAFKA_PROPERTY_GROUP_INSTANCE_ID
          value: $(POD_NAME).$(POD_NAMESPACE)
        {{- end }}
        {{- if and $service ($values.peers | default dict).enabled }}
        - name: PEER_ADDR
          valueFrom: {fieldRef: {fieldPath: status.podIP}}
        - name: PEER_TOKEN
          valueFrom: {secretKeyRef: {name: {{ include "headwater.peerSecret" $root | toJson }}, key: token}}
        {{- end }}
        {{- range $values.extraEnv }}
        - {{ toJson . }}
        {{- end }}
      {{- if $service }}
      ports:
        - name: http
          containerPort: {{ int $values.port }}
      startupProbe:
        httpGet: {path: /livez, port: http}
        periodSeconds: 1
        timeoutSeconds: 3
        failureThreshold: {{ int $values.probes.startupSeconds }}
      livenessProbe:
        httpGet: {path: /livez, port: http}
        periodSeconds: 10
        timeoutSeconds: 5
        failureThreshold: 3
      readinessProbe:
        httpGet: {path: /readyz, port: http}
        periodSeconds: 2
        timeoutSeconds: 3
        failureThreshold: 3
      {{- with $values.lifecycle }}
      lifecycle: {{ toJson . }}
      {{- end }}
      {{- end }}
      # Shows the cause of a failed start in `kubectl describe pod`.
      terminationMessagePolicy: FallbackToLogsOnError
      resources:
        {{- toYaml $values.resources | nindent 8 }}
      securityContext:
        {{- toYaml $values.securityContext | nindent 8 }}
      volumeMounts:
        {{- if $credentials }}
        - {name: kafka-credentials, mountPath: /etc/kafka, readOnly: true}
        {{- end }}
        {{- if $database }}
        - {name: database-url, mountPath: /etc/database, readOnly: true}
        {{- end }}
        {{- if $state }}
        - {name: state, mountPath: /var/lib/headwater}
        {{- end }}
        {{- range $values.extraVolumeMounts }}
        - {{ toJson . }}
        {{- end }}
        {{- if $tmp }}
        - {name: headwater-tmp, mountPath: /tmp}
        {{- end }}
    {{- if $service }}
    {{- range $values.sidecars }}
    - {{ toJson . }}
    {{- end }}
    {{- end }}
  volumes:
    {{- with $credentials }}
    - name: kafka-credentials
      projected:
        defaultMode: 0440
        sources:
          {{- range . }}
          - secret:
              name: {{ toJson .secret }}
              items: [{key: {{ toJson .key }}, path: {{ .file }}}]
          {{- end }}
    {{- end }}
    {{- with $database }}
    - name: database-url
      secret:
        secretName: {{ toJson . }}
        defaultMode: 0440
        items: [{key: {{ $values.database.key | default "url" | toJson }}, path: url}]
    {{- end }}
    {{- if $scratch }}
    - {name: state, emptyDir: {sizeLimit: {{ toJson $state }}}}
    {{- end }}
    {{- range $values.extraVolumes }}
    - {{ toJson . }}
    {{- end }}
    {{- if $tmp }}
    - {name: headwater-tmp, emptyDir: {}}
    {{- end }}
{{- end -}}
