# Prometheus alert rules. docs/monitoring.md lists the metrics.
groups:
  - name: wasmill
    rules:
      - alert: WasmillHasNoReadyHost
        expr: absent(wasmill_ready == 1)
        for: 2m
        annotations:
          summary: No host is ready to claim jobs. Run `wasmill doctor`.
      - alert: WasmillBacklogIsOld
        expr: max by (queue) (wasmill_backlog_age_seconds) > 300
        for: 5m
        annotations:
          summary: "Jobs in {{ $labels.queue }} have waited over 5 minutes. The queue is paused, has no host, or needs more hosts."
      - alert: WasmillAttemptsAreFailing
        expr: >
          sum by (kind) (rate(wasmill_attempts_total{outcome=~"error|trap|timeout|out_of_.*"}[10m]))
          / sum by (kind) (rate(wasmill_attempts_total[10m])) > 0.1
        for: 10m
        annotations:
          summary: "Over 10% of {{ $labels.kind }} attempts fail. The dashboard groups them by cause."
      - alert: WasmillRefusedADeploy
        expr: wasmill_plugins_refused > 0
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} failed to load a plugin. `wasmill plugins list` shows the error."
      - alert: WasmillIsPolling
        expr: wasmill_listening == 0
        for: 10m
        annotations:
          summary: "Notifications do not reach {{ $labels.instance }}. Behind a pooler, set --listen-url."
      - alert: WasmillIsDroppingLogLines
        expr: increase(wasmill_log_lines_dropped_total[10m]) > 0
        annotations:
          summary: "{{ $labels.instance }} cannot write its log. Check the reader of its stderr, and the log's disk."
      - alert: PostgresNotificationQueueIsFilling
        expr: max(wasmill_notification_queue_usage) > 0.1
        annotations:
          summary: The notification queue is over 10% full. When it is full, commits that notify fail. `wasmill doctor` names the blocked listener.
