# Prometheus alert rules for the metrics of "ibcollect --textfile". Name this file under rule_files.
groups:
  - name: fabric-diags
    rules:
      - alert: RdmaCollectorStale
        expr: time() - max by (instance) (infiniband_exporter_last_execution) > 600
        labels: {severity: warning}
        annotations:
          summary: ibcollect has not run on {{ $labels.instance }} for ten minutes
      - alert: RdmaCollectorFailing
        expr: >-
          infiniband_exporter_collect_errors + infiniband_exporter_collect_timeouts
          + infiniband_exporter_store_errors > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.collector }} part of ibcollect keeps failing on {{ $labels.instance }}
      - alert: InfinibandPortSilent
        expr: infiniband_port_answered == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Port {{ $labels.port }} of {{ $labels.guid }} is linked and does not answer
      - alert: InfinibandLinkFlapping
        expr: increase(infiniband_switch_port_link_downed_total[1h]) >= 2
        labels: {severity: critical}
        annotations:
          summary: The link on port {{ $labels.port }} of switch {{ $labels.guid }} keeps going down
      - alert: InfinibandLinkErrors
        expr: >-
          increase(infiniband_switch_port_symbol_error_total[1h])
          + increase(infiniband_switch_port_receive_errors_total[1h]) > 100
          or increase(infiniband_hca_port_symbol_error_total[1h])
          + increase(infiniband_hca_port_receive_errors_total[1h]) > 100
        labels: {severity: warning}
        annotations:
          summary: Port {{ $labels.port }} of {{ $labels.guid }} receives damaged data; reseat or replace its cable
      - alert: RdmaCounterSaturated
        expr: infiniband_port_saturated == 1 or rdma_port_saturated == 1
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.counter }} is stuck on port {{ $labels.port }} of {{ $labels.guid }}{{ $labels.device }}"
      - alert: RdmaPortWentDown
        expr: >-
          rdma_port_info{state!="ACTIVE"}
          and on (instance, device, port) max_over_time(rdma_port_info{state="ACTIVE"}[1d])
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }} port {{ $labels.port }} on {{ $labels.instance }} is no longer active"
