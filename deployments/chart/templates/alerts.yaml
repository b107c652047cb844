{{- if .Values.monitoring.alerts.enabled -}}
{{- $name := include "headwater.name" . -}}
{{- $runbook := .Values.monitoring.alerts.runbookUrl | default "https://github.com/headwater/headwater/blob/main/docs/runbook.md" -}}
{{- $own := .Values.monitoring.alerts.selector | default (printf "namespace=%q, job=%q" .Release.Namespace $name) | replace "\n" " " -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ quote $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "headwater.labels" (list . "service") | nindent 4 }}
    {{- with .Values.monitoring.alerts.labels }}{{ include "headwater.strings" . | nindent 4 }}{{ end }}
spec:
  groups:
    - name: {{ quote $name }}
      rules:
        {{- /* A service that scales to zero is meant to be absent. */}}
        {{- if ternary .Values.replicas .Values.autoscaling.minReplicas (eq .Values.autoscaling.mode "none") | toJson | ne "0" }}
        - alert: HeadwaterNotConsuming
          expr: |
            absent(headwater_partitions{ {{- $own }}} > 0)
          for: 5m
          labels: {severity: critical, namespace: {{ quote .Release.Namespace }}, job: {{ quote $name }}}
          annotations:
            summary: No replica of {{ $name }} holds a partition.
            description: The pods are down, cannot join their group or are not being scraped. No other alert can see the lag meanwhile.
            runbook_url: {{ printf "%s#headwaternotconsuming" $runbook | quote }}
        {{- end }}
        - alert: HeadwaterLagGrowing
          expr: |
            sum by (namespace, job, listener) (headwater_lag{ {{- $own }}}) > {{ int64 .Values.monitoring.alerts.lag }}
            and
            deriv(sum by (namespace, job, listener) (headwater_lag{ {{- $own }}})[10m:10s]) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Listener {{ "{{ $labels.listener }}" }} is {{ "{{ $value | humanize }}" }} offsets behind and losing ground.
            description: If its workers are all busy, add workers or replicas. If one partition has the lag, look for a stuck or hot key.
            runbook_url: {{ printf "%s#headwaterlaggrowing" $runbook | quote }}
        - alert: HeadwaterPartitionPaused
          expr: |
            sum by (namespace, job, listener) (headwater_partitions{ {{- $own }}, state=~"paused|blocked"}) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Listener {{ "{{ $labels.listener }}" }} has stopped reading {{ "{{ $value }}" }} of its partitions.
            description: Records are piled up behind a handler that is blocked, slow or being retried.
            runbook_url: {{ printf "%s#headwaterpartitionpaused" $runbook | quote }}
        - alert: HeadwaterRestoreSlow
          expr: |
            sum by (namespace, job, listener) (headwater_partitions{ {{- $own }}, state="loading"}) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Listener {{ "{{ $labels.listener }}" }} has had partitions waiting for their commit or state for ten minutes.
            description: Check that the changelog is compacted and readable, and that no transaction on it is stuck open.
            runbook_url: {{ printf "%s#headwaterrestoreslow" $runbook | quote }}
        - alert: HeadwaterHandlerErrors
          expr: |
            sum by (namespace, job, listener, handler) (rate(headwater_handler_errors_total{ {{- $own }}}[5m]))
            /
            sum by (namespace, job, listener, handler) (rate(headwater_handler_seconds_count{ {{- $own }}}[5m]))
            > 0.05
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Handler {{ "{{ $labels.handler }}" }} fails {{ "{{ $value | humanizePercentage }}" }} of its attempts.
            description: The log has the errors. Each failing record holds up the later ones of its key.
            runbook_url: {{ printf "%s#headwaterhandlererrors" $runbook | quote }}
        - alert: HeadwaterDeadLetters
          expr: |
            sum by (namespace, job, listener, cause) (increase(headwater_dead_letters_total{ {{- $own }}}[15m])) > 0
          labels: {severity: warning}
          annotations:
            summary: Listener {{ "{{ $labels.listener }}" }} is writing dead letters with the cause {{ "{{ $labels.cause }}" }}.
            description: The headers of each record in the dead-letter topic say where it came from and why it failed.
            runbook_url: {{ printf "%s#headwaterdeadletters" $runbook | quote }}
        - alert: HeadwaterCommitsFailing
          expr: |
            sum by (namespace, job, listener, instance) (rate(headwater_commits_total{ {{- $own }}, result!="ok"}[5m]))
            >
            sum by (namespace, job, listener, instance) (rate(headwater_commits_total{ {{- $own }}, result="ok"}[5m]))
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: Most commits of listener {{ "{{ $labels.listener }}" }} on {{ "{{ $labels.instance }}" }} fail.
            description: Finished work is not being stored. Check the brokers, and the log for the error.
            runbook_url: {{ printf "%s#headwatercommitsfailing" $runbook | quote }}
        # A rollout is a few revokes on pods that then end, which stays well below this.
        - alert: HeadwaterRebalancesRepeat
          expr: |
            sum by (namespace, job, listener, instance) (increase(headwater_rebalances_total{ {{- $own }}, event=~"revoked|lost"}[15m])) > 6
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Listener {{ "{{ $labels.listener }}" }} on {{ "{{ $labels.instance }}" }} keeps giving up partitions.
            description: Look for a pod that restarts, an autoscaler that swings, or sessions that time out.
            runbook_url: {{ printf "%s#headwaterrebalancesrepeat" $runbook | quote }}
        - alert: HeadwaterKeysParked
          expr: |
            sum by (namespace, job, listener) (headwater_parked_keys{ {{- $own }}}) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Listener {{ "{{ $labels.listener }}" }} has {{ "{{ $value }}" }} stuck keys, whose records wait in Kafka.
            description: The console shows each key and its error, and can send the blocking record to the dead letters.
            runbook_url: {{ printf "%s#headwaterkeysparked" $runbook | quote }}
        - alert: HeadwaterParkedKeyNearsRetention
          expr: |
            predict_linear(headwater_parked_retention_margin{ {{- $own }}}[1h], 6 * 3600) < 0
          for: 15m
          labels: {severity: critical}
          annotations:
            summary: Within six hours, retention will reach a parked key's records in {{ "{{ $labels.topic }}" }}.
            description: Raise the topic's retention now, and then free the key.
            runbook_url: {{ printf "%s#headwaterparkedkeynearsretention" $runbook | quote }}
        - alert: HeadwaterRecordsExpired
          expr: |
            sum by (namespace, job, listener) (
              increase(headwater_offsets_expired_total{ {{- $own }}}[1h]) > 0
              or
              # The loss is usually found at start-up, before the first scrape, where increase() cannot see it.
              headwater_offsets_expired_total{ {{- $own }}} > 0 unless headwater_offsets_expired_total{ {{- $own }}} offset 1h
            )
          labels: {severity: critical}
          annotations:
            summary: Retention deleted records before listener {{ "{{ $labels.listener }}" }} read them.
            description: They are lost to this service. The log names the partitions and offsets.
            runbook_url: {{ printf "%s#headwaterrecordsexpired" $runbook | quote }}
{{- end }}
