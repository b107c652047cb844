{{- define "headwater.brokers" -}}
{{- $fallback := ternary (printf "%s-kafka:9092" (include "headwater.name" .)) "kafka:9092" .Values.trial.kafka.enabled -}}
{{- .Values.kafka.brokers | join "," | replace " " "" | default $fallback -}}
{{- end -}}

{{/* The ConfigMap's entries. */}}
{{- define "headwater.settings" -}}
{{- $kafka := .Values.kafka -}}
{{- $all := dict
  "KAFKA_BROKERS" (include "headwater.brokers" .)
  "KAFKA_PARTITIONS" $kafka.partitions
  "KAFKA_GROUP_PROTOCOL" $kafka.groupProtocol
  "OTEL_SERVICE_NAME" (include "headwater.name" .) -}}
{{- with $kafka.prefix }}{{ $_ := set $all "KAFKA_PREFIX" . }}{{ end -}}

{{- /* A static member's session must outlast the restart of its pod. */ -}}
{{- $session := int $kafka.sessionTimeoutSeconds | default (ternary 60 0 (eq .Values.kind "StatefulSet")) -}}
{{- if and $session (eq $kafka.groupProtocol "classic") }}{{ $_ := set $all "KAFKA_SESSION_TIMEOUT" (printf "%ds" $session) }}{{ end -}}

{{- if include "headwater.tls" . }}{{ $_ := set $all "KAFKA_TLS" true }}{{ end -}}
{{- with $kafka.sasl.mechanism }}{{ $_ := set $all "KAFKA_SASL_MECHANISM" . }}{{ end -}}
{{- with $kafka.sasl.username }}{{ $_ := set $all "KAFKA_SASL_USERNAME" . }}{{ end -}}
{{- range include "headwater.credentials" . | fromJsonArray -}}
{{- $_ := set $all .variable (printf "/etc/kafka/%s" .file) -}}
{{- end -}}

{{- if include "headwater.databaseSecret" . }}{{ $_ := set $all "DATABASE_URL_FILE" "/etc/database/url" }}{{ end -}}
{{- with get (.Values.database | default dict) "maxConnections" }}{{ $_ := set $all "DATABASE_MAX_CONNECTIONS" . }}{{ end -}}

{{- with include "headwater.warmUpSeconds" . -}}
{{- $_ := set $all "STATE_STANDBY" true -}}
{{- $_ := set $all "STATE_WARM_UP" (printf "%ss" .) -}}
{{- end -}}

{{- range $name, $value := .Values.settings -}}
{{- if not (kindIs "invalid" $value) }}{{ $_ := set $all $name $value }}{{ end -}}
{{- end -}}
{{- include "headwater.strings" $all -}}
{{- end -}}

{{/* Something if TLS is on, and otherwise nothing. */}}
{{- define "headwater.tls" -}}
{{- with .Values.kafka.tls }}{{ if or .enabled .existingSecret .clientSecret }}true{{ end }}{{ end -}}
{{- end -}}

{{/* A JSON list of the Secret entries in use. Each file is named as KEDA names that parameter. */}}
{{- define "headwater.credentials" -}}
{{- $variables := dict
  "ca" "KAFKA_TLS_CA_FILE" "cert" "KAFKA_TLS_CERT_FILE" "key" "KAFKA_TLS_KEY_FILE" "keyPassword" "KAFKA_TLS_KEY_PASSWORD_FILE"
  "username" "KAFKA_SASL_USERNAME_FILE" "password" "KAFKA_SASL_PASSWORD_FILE" -}}
{{- $all := list -}}
{{- $tls := .Values.kafka.tls -}}
{{- $sasl := .Values.kafka.sasl -}}
{{- $client := $tls.clientSecret | default $tls.existingSecret -}}
{{- $strimzi := ternary (dict "cert" "user.crt" "key" "user.key") dict (not (empty $tls.clientSecret)) -}}
{{- range list
  (dict "file" "ca" "secret" $tls.existingSecret "key" $tls.keys.ca)
  (dict "file" "cert" "secret" $client "key" ($tls.keys.cert | default $strimzi.cert))
  (dict "file" "key" "secret" $client "key" ($tls.keys.key | default $strimzi.key))
  (dict "file" "keyPassword" "secret" $client "key" $tls.keys.keyPassword)
  (dict "file" "password" "secret" $sasl.existingSecret "key" $sasl.keys.password)
  (dict "file" "username" "secret" $sasl.existingSecret "key" (ternary $sasl.keys.username "" (empty $sasl.username))) -}}
{{- if and .secret .key }}{{ $all = append $all (set . "variable" (get $variables .file)) }}{{ end -}}
{{- end -}}
{{- toJson $all -}}
{{- end -}}

{{/* The memory limit in whole MiB, or nothing if there is none. */}}
{{- define "headwater.memoryLimit" -}}
{{- with (.Values.resources.limits | default dict).memory -}}
{{- $text := ternary . (toJson .) (kindIs "string" .) -}}
{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{- $number := regexFind "^[0-9]*[.]?[0-9]+([eE][0-9]+)?" $text -}}
{{- $unit := get $units (trimPrefix $number $text) -}}
{{- if not (and $number $unit) -}}
{{- fail (printf "resources.limits.memory: %q is not a size such as 512Mi or 2G" $text) -}}
{{- end -}}
{{- $mebibytes := divf (mulf $number $unit) 1048576 | int64 -}}
{{- if lt $mebibytes 128 -}}
{{- fail (printf "resources.limits.memory: %s is below 128Mi, which leaves no room beside the Kafka client" $text) -}}
{{- end -}}
{{- $mebibytes -}}
{{- end -}}
{{- end -}}

{{/* The Secret with the database's URL, or nothing if there is none. */}}
{{- define "headwater.databaseSecret" -}}
{{- get (.Values.database | default dict) "existingSecret" -}}
{{- end -}}

{{/* How long a pod may wait for its standbys, or nothing if it has none. */}}
{{- define "headwater.warmUpSeconds" -}}
{{- with .Values.standby }}{{ if .enabled }}{{ int .warmUpSeconds | default 600 }}{{ end }}{{ end -}}
{{- end -}}

{{/* The size of the state's volume, or nothing if there is none. */}}
{{- define "headwater.stateSize" -}}
{{- get (.Values.stateVolume | default dict) "size" -}}
{{- end -}}
