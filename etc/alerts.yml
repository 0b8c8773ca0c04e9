# Prometheus alert rules for ibcollect's metrics, lean or whole. Name this file under rule_files.
groups:
  - name: fabric-diags
    rules:
      # Each port's cable under one name, for the alerts below to join with.
      - record: infiniband:cable
        expr: >-
          topk by (instance, guid, port) (1,
          label_replace(infiniband_switch_uplink_info, "name", "$1", "switch", "(.*)")
          or label_replace(infiniband_hca_uplink_info, "name", "$1", "hca", "(.*)"))

      - alert: RdmaCollectorStale
        expr: time() - infiniband_exporter_last_execution{collector=~"local|ibnetdiscover"} > 600
        labels: {severity: warning}
        annotations:
          summary: ibcollect ({{ $labels.collector }}) has not run on {{ $labels.instance }} for ten minutes
      - alert: RdmaCollectorGone
        expr: >-
          last_over_time(infiniband_exporter_last_execution{collector=~"local|ibnetdiscover"}[1d])
          unless infiniband_exporter_last_execution
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The metrics of ibcollect ({{ $labels.collector }}) on {{ $labels.instance }} have gone
      - alert: RdmaCollectorFailing
        expr: >-
          infiniband_exporter_collect_errors + infiniband_exporter_collect_timeouts
          + infiniband_exporter_store_errors > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.collector }} part of ibcollect keeps failing on {{ $labels.instance }}

      - alert: InfinibandLinkDown
        expr: >-
          (infiniband_switch_port_state == 0 unless on (instance, guid) infiniband_switch_up == 0)
          * on (instance, guid, port) group_left (name, uplink, uplink_port) infiniband:cable
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: >-
            The link from {{ $labels.name }} port {{ $labels.port }} to {{ $labels.uplink }} port
            {{ $labels.uplink_port }} is down
      - alert: InfinibandSwitchDown
        expr: infiniband_switch_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Switch {{ $labels.switch }} does not answer
      - alert: InfinibandAdapterMissing
        expr: infiniband_hca_uplink_info and on (instance, guid) infiniband_hca_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.hca }}, on {{ $labels.uplink }} port {{ $labels.uplink_port }}, does not answer"
      - alert: InfinibandPortSilent
        expr: >-
          (infiniband_port_answered == 0 unless on (instance, guid) (infiniband_switch_up == 0 or infiniband_hca_up == 0))
          * on (instance, guid, port) group_left (name, uplink, uplink_port) infiniband:cable
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The counters of {{ $labels.name }} port {{ $labels.port }}, toward {{ $labels.uplink }}, cannot be read
      - alert: InfinibandLinkSlow
        expr: >-
          (infiniband_switch_port_rate_bytes_per_second < max_over_time(infiniband_switch_port_rate_bytes_per_second[7d]))
          * on (instance, guid, port) group_left (name, uplink, uplink_port) infiniband:cable
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The link from {{ $labels.name }} port {{ $labels.port }} to {{ $labels.uplink }} is slower than it was
      - alert: InfinibandLinkFlapping
        expr: >-
          (increase(infiniband_switch_port_link_downed_total[1h]) >= 2
          or changes(infiniband_switch_port_state[1h]) >= 4)
          * on (instance, guid, port) group_left (name, uplink, uplink_port) infiniband:cable
        labels: {severity: critical}
        annotations:
          summary: The link from {{ $labels.name }} port {{ $labels.port }} to {{ $labels.uplink }} keeps going down
      - alert: InfinibandLinkErrors
        expr: >-
          (increase(infiniband_switch_port_signal_errors_total[1h]) > 100
          or increase(infiniband_hca_port_signal_errors_total[1h]) > 100)
          * on (instance, guid, port) group_left (name, uplink, uplink_port) infiniband:cable
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.name }} port {{ $labels.port }} receives damaged data from {{ $labels.uplink }} port
            {{ $labels.uplink_port }}; reseat or replace the cable
      - alert: InfinibandFinding
        expr: infiniband_findings{severity=~"warning|critical"} > 0
        for: 5m
        annotations:
          summary: The check {{ $labels.check }} has a {{ $labels.severity }} finding; see http://{{ $labels.instance }}/

      - alert: RdmaCounterSaturated
        expr: >-
          infiniband_port_saturated * on (instance, guid, port) group_left (name, uplink) infiniband:cable
          or rdma_port_saturated
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.counter }} is stuck on {{ $labels.name }}{{ $labels.device }} port {{ $labels.port }}"
      - alert: RdmaAdapterMissing
        expr: rdma_device_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} has vanished, or cannot be read"
      - alert: RdmaPortWentDown
        expr: >-
          rdma_port_info{state!="ACTIVE"}
          and on (instance, device, port) max_over_time(rdma_port_info{state="ACTIVE"}[1d])
          unless on (instance, device) rdma_device_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }} port {{ $labels.port }} on {{ $labels.instance }} is no longer active"
      - alert: RdmaPortFlapping
        expr: increase(rdma_link_downed_total[1h]) >= 2
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }} port {{ $labels.port }} on {{ $labels.instance }} keeps going down"
      - alert: RdmaPortErrors
        expr: >-
          increase(rdma_port_faults_total[1h]) > 100 or increase(rdma_symbol_error_total[1h]) > 100
          or increase(rdma_port_rcv_errors_total[1h]) > 100
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} port {{ $labels.port }} on {{ $labels.instance }} counts damaged packets or failures"
      - alert: RdmaRetransmitting
        expr: rate(rdma_port_retransmissions_total[5m]) > 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} port {{ $labels.port }} on {{ $labels.instance }} keeps losing packets"
