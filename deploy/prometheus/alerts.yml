# Starting points. Put the name of the suite that runs each night in place of `canary`.
# If --case, --host or --pool narrows it, its name is `canary (narrowed)`.
groups:
  - name: archsweep
    rules:
      - alert: ArchsweepDown
        expr: up{job="archsweep"} == 0
        for: 10m
        annotations:
          summary: The coordinator does not answer, or refuses the token.
      - alert: ArchsweepNightlyNotClean
        expr: archsweep_last_run_verdict{suite="canary", verdict!="consistent"} == 1
        annotations:
          summary: The last run of {{ $labels.suite }} ended as {{ $labels.verdict }}.
      - alert: ArchsweepNightlyMissed
        expr: |
          time() - archsweep_last_run_timestamp_seconds{suite="canary"} > 30 * 3600
          or absent(archsweep_last_run_timestamp_seconds{suite="canary"})
        for: 1h
        annotations:
          summary: No run of {{ $labels.suite }} has ended in 30 hours.
      - alert: ArchsweepRunWaits
        expr: archsweep_waiting_runs > 0
        for: 2h
        annotations:
          summary: A run waits for a toolkit or a device.
      - alert: ArchsweepDiskLow
        expr: archsweep_home_free_bytes < 5e9
        for: 15m
        annotations:
          summary: The coordinator's home has less than 5 GB free.
      - alert: ArchsweepStorageFault
        expr: archsweep_unstored_runs + archsweep_unreadable_runs + archsweep_retention_failing > 0
        annotations:
          summary: A run cannot be stored, read or removed. See the coordinator's log.
