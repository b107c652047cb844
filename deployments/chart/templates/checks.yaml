{{- /* Refuses the combinations of values that values.schema.json could not explain. Renders nothing. */ -}}
{{- $kafka := .Values.kafka -}}
{{- $scaling := .Values.autoscaling -}}

{{- $owners := dict
  "HTTP_ADDR" "port" "SHUTDOWN_TIMEOUT" "shutdownTimeoutSeconds"
  "KAFKA_BROKERS" "kafka.brokers" "KAFKA_PREFIX" "kafka.prefix" "KAFKA_PARTITIONS" "kafka.partitions"
  "KAFKA_GROUP_PROTOCOL" "kafka.groupProtocol" "KAFKA_SESSION_TIMEOUT" "kafka.sessionTimeoutSeconds"
  "KAFKA_TLS" "kafka.tls.enabled" "KAFKA_SASL_MECHANISM" "kafka.sasl.mechanism"
  "KAFKA_PROPERTY_GROUP_INSTANCE_ID" "kind=StatefulSet" -}}
{{- /* That is how a service is told to send its password in the clear. */ -}}
{{- if and (not (include "headwater.tls" .)) (eq (toString (get (.Values.settings | default dict) "KAFKA_TLS")) "false") }}{{ $_ := unset $owners "KAFKA_TLS" }}{{ end -}}
{{- range include "headwater.credentials" . | fromJsonArray }}{{ $_ := set $owners .variable "the keys of kafka.tls or kafka.sasl" }}{{ end -}}
{{- if $kafka.sasl.username }}{{ $_ := set $owners "KAFKA_SASL_USERNAME" "kafka.sasl.username" }}{{ end -}}
{{- if include "headwater.stateSize" . }}{{ $_ := set $owners "STATE_DIR" "stateVolume" }}{{ end -}}
{{- if include "headwater.databaseSecret" . }}{{ $_ := merge $owners (dict "DATABASE_URL" "database.existingSecret" "DATABASE_URL_FILE" "database.existingSecret") }}{{ end -}}
{{- with int (get (.Values.database | default dict) "maxConnections") -}}
{{- if eq . 1 }}{{ fail "database.maxConnections: at least 2" }}{{ end -}}
{{- $_ := set $owners "DATABASE_MAX_CONNECTIONS" "database.maxConnections" -}}
{{- end -}}
{{- range $name, $value := .Values.settings -}}
{{- with get $owners $name }}{{ fail (printf "settings.%s: the chart sets this; use %s" $name .) }}{{ end -}}
{{- if or (regexMatch "^KAFKA_.*(PASSWORD|SECRET|KEY_PEM)$" $name) (and (eq $name "DATABASE_URL") (regexMatch "://[^/@]*:.*@|password=" (toString $value))) -}}
{{- fail (printf "settings.%s: a ConfigMap is no place for a credential; use an existingSecret or settingsFromSecrets" $name) -}}
{{- end -}}
{{- end -}}
{{- range .Values.extraEnv -}}
{{- $name := .name -}}
{{- with get $owners $name }}{{ fail (printf "extraEnv: the chart sets %s; use %s" $name .) }}{{ end -}}
{{- end -}}

{{- range $label, $_ := .Values.commonLabels -}}
{{- if or (eq $label "app.kubernetes.io/managed-by") (hasKey (include "headwater.selector" (list $ "service") | fromYaml) $label) -}}
{{- fail (printf "commonLabels: the chart sets %s" $label) -}}
{{- end -}}
{{- end -}}
{{- range $path, $labels := dict "podLabels" .Values.podLabels "monitoring.serviceMonitor.labels" .Values.monitoring.serviceMonitor.labels "monitoring.alerts.labels" .Values.monitoring.alerts.labels "monitoring.dashboard.labels" .Values.monitoring.dashboard.labels -}}
{{- range $label, $_ := $labels -}}
{{- if hasKey (include "headwater.labels" (list $ "service") | fromYaml) $label -}}
{{- fail (printf "%s: the chart sets %s" $path $label) -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{- with $kafka.tls -}}
{{- if ne (empty .keys.cert) (empty .keys.key) }}{{ fail "kafka.tls.keys: mutual TLS needs both cert and key" }}{{ end -}}
{{- if and .keys.keyPassword (not .keys.key) (not .clientSecret) }}{{ fail "kafka.tls.keys.keyPassword: there is no key to unlock" }}{{ end -}}
{{- if and .keys.cert (not .existingSecret) (not .clientSecret) }}{{ fail "kafka.tls.existingSecret: required with a client certificate" }}{{ end -}}
{{- end -}}
{{- with $kafka.sasl -}}
{{- $password := not (has .mechanism (list "" "OAUTHBEARER")) -}}
{{- if and $password (not .existingSecret) -}}
{{- fail (printf "kafka.sasl.existingSecret: required with %s, to hold the username and password" .mechanism) -}}
{{- end -}}
{{- if and (or .existingSecret .username) (not $password) -}}
{{- fail "kafka.sasl.mechanism: must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512 with an existingSecret or a username" -}}
{{- end -}}
{{- end -}}
{{- if and $kafka.sessionTimeoutSeconds (eq $kafka.groupProtocol "consumer") -}}
{{- fail "kafka.sessionTimeoutSeconds: with groupProtocol consumer the broker sets the session timeout" -}}
{{- end -}}
{{- if and .Values.trial.kafka.enabled (or $kafka.brokers (include "headwater.tls" .) $kafka.sasl.mechanism) -}}
{{- fail "trial.kafka.enabled: the service then uses that broker, so leave kafka.brokers, kafka.tls and kafka.sasl unset" -}}
{{- end -}}

{{- if ne $scaling.mode "none" -}}
{{- $most := include "headwater.maxReplicas" . | int -}}
{{- if gt (int $scaling.minReplicas) $most -}}
{{- fail (printf "autoscaling.minReplicas: above %d, the lesser of maxReplicas and kafka.partitions" $most) -}}
{{- end -}}
{{- end -}}
{{- if eq $scaling.mode "hpa" -}}
{{- if not $scaling.minReplicas }}{{ fail "autoscaling.minReplicas: only keda can scale to 0" }}{{ end -}}
{{- if not (or (.Values.resources.requests | default dict).cpu (.Values.resources.limits | default dict).cpu) -}}
{{- fail "resources.requests.cpu: required with hpa, whose target is a share of it" -}}
{{- end -}}
{{- end -}}
{{- if eq $scaling.mode "keda" -}}
{{- if not (and $scaling.keda.group $scaling.keda.topics) -}}
{{- fail "autoscaling.keda: set the listener's group and topics; Kongo's are kongo and [kongo.events]" -}}
{{- end -}}
{{- if and $scaling.keda.wallClockTimers (not $scaling.minReplicas) -}}
{{- fail "autoscaling.minReplicas: at least 1 with keda.wallClockTimers, because nothing wakes a service for its timers" -}}
{{- end -}}
{{- if and (eq $kafka.sasl.mechanism "OAUTHBEARER") (not $scaling.keda.existingAuthentication) -}}
{{- fail "autoscaling.keda.existingAuthentication: required with OAUTHBEARER, because KEDA must get its own tokens" -}}
{{- end -}}
{{- end -}}

{{- with .Values.monitoring -}}
{{- if and .alerts.enabled (not .serviceMonitor.enabled) (not .alerts.selector) -}}
{{- fail "monitoring.alerts.selector: required without the serviceMonitor, to say which series are this service's" -}}
{{- end -}}
{{- end -}}
