# Example Prometheus rules for a nightly `saltstrap status --metrics`. See metrics.md.
groups:
  - name: saltstrap
    rules:
      - alert: SaltstrapCheckMissing
        expr: absent(saltstrap_run_timestamp_seconds{verb="status"})
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: There is no result of saltstrap status
      - alert: SaltstrapCheckOverdue
        expr: time() - saltstrap_run_timestamp_seconds{verb="status"} > 26 * 3600
        labels: {severity: warning}
        annotations:
          summary: saltstrap status last ran {{ $value | humanizeDuration }} ago
      - alert: SaltstrapCheckIncomplete
        expr: saltstrap_run_exit_code{verb="status"} > 2 or (saltstrap_run_exit_code{verb="status"} unless saltstrap_orphans)
        labels: {severity: warning}
        annotations:
          summary: saltstrap status ended with exit code {{ $value }} before it had a result
      - alert: SaltMasterDown
        expr: saltstrap_master_up == 0
        labels: {severity: critical}
        annotations:
          summary: Salt master {{ $labels.master }} takes no jobs, or cannot be reached
      - alert: SaltMasterUnhealthy
        expr: saltstrap_master_failed == 1 unless ignoring(code) saltstrap_master_up == 0
        labels: {severity: critical}
        annotations:
          summary: "Salt master {{ $labels.master }} is unhealthy: {{ $labels.code }}"
      - alert: SaltMinionUnhealthy
        expr: saltstrap_host_failed{verb="status"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.id }} is unhealthy: {{ $labels.code }}"
      - alert: SaltMinionDrifted
        expr: saltstrap_host_drifted == 1
        for: 25h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.id }} has differed from the map for over a day"
      - alert: SaltRevokedKeyAccepted
        expr: saltstrap_revoked_keys{state="accepted"} > 0
        labels: {severity: critical}
        annotations:
          summary: "Revoked keys that a master accepts: {{ $value }}"
      - alert: SaltOrphanKeys
        expr: saltstrap_orphans > 0
        labels: {severity: warning}
        annotations:
          summary: "Accepted ids that are in no map: {{ $value }}"
      - alert: SaltMastersDisagree
        expr: saltstrap_key_disagreements > 0
        labels: {severity: warning}
        annotations:
          summary: "Ids for which the masters trust different keys: {{ $value }}"
      - alert: SaltMinionKeyOld
        expr: saltstrap_host_key_age_seconds > 100 * 86400
        labels: {severity: info}
        annotations:
          summary: The key of {{ $labels.id }} is over 100 days old
