# Prometheus alert rules for ibcollect's metrics, lean or whole, and for ibmesh's. Name this file under rule_files.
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

      - alert: InfinibandManagerMissing
        expr: max by (fabric) (infiniband_subnet_managers{state="master"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No subnet manager is master on {{ $labels.fabric }}
      - alert: InfinibandManagerFailover
        expr: >-
          max by (fabric, guid, name) (infiniband_subnet_master_info) and on (fabric)
          count by (fabric) (max by (fabric, guid) (last_over_time(infiniband_subnet_master_info[1h]))) > 1
        labels: {severity: warning}
        annotations:
          summary: The subnet manager on {{ $labels.name }} has taken over {{ $labels.fabric }} in the last hour
      - alert: InfinibandStandbyLost
        expr: >-
          max by (fabric) (infiniband_subnet_managers{state="standby"})
          < max by (fabric) (max_over_time(infiniband_subnet_managers{state="standby"}[1d]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.fabric }} has fewer standby subnet managers than it had"

      # An alert about a whole cable rests on its end "a", so that there is one for each, also across shards.
      - alert: InfinibandLinkDown
        expr: >-
          (infiniband_switch_port_state == 0 unless on (instance, guid) infiniband_switch_up == 0)
          * on (instance, guid, port) group_left (name, label, uplink, uplink_port, uplink_label) infiniband:cable{end!="b"}
          unless on (guid, port) infiniband_port_acknowledged{check="link-lost"}
          unless on (guid, port) infiniband_port_out_of_service{state!="enabled_again"}
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: >-
            The link from {{ $labels.name }} port {{ $labels.port }}{{ with $labels.label }} (label {{ . }}){{ end }}
            to {{ $labels.uplink }} port {{ $labels.uplink_port }}{{ with $labels.uplink_label }} (label {{ . }}){{ end }}
            is down
      - alert: InfinibandSwitchDown
        expr: infiniband_switch_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Switch {{ $labels.switch }} does not answer
      - alert: InfinibandAdapterMissing
        expr: >-
          infiniband_hca_uplink_info and on (instance, guid) infiniband_hca_up == 0
          unless on (guid, port) infiniband_port_acknowledged{check="link-lost"}
          unless on (guid, port) infiniband_port_out_of_service{state!="enabled_again"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.hca }}, on {{ $labels.uplink }} port {{ $labels.uplink_port }}, does not answer"
      - alert: InfinibandPortSilent
        expr: >-
          (infiniband_port_answered == 0 unless on (instance, guid) (infiniband_switch_up == 0 or infiniband_hca_up == 0))
          * on (instance, guid, port) group_left (name, label, uplink, uplink_port, uplink_label) infiniband:cable
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The counters of {{ $labels.name }} port {{ $labels.port }}, toward {{ $labels.uplink }}, cannot be read
      - alert: InfinibandLinkSlow
        expr: >-
          (infiniband_switch_port_rate_bytes_per_second < max_over_time(infiniband_switch_port_rate_bytes_per_second[7d]))
          * on (instance, guid, port) group_left (name, label, uplink, uplink_port, uplink_label) infiniband:cable{end!="b"}
          unless on (guid, port) infiniband_port_acknowledged{check=~"link-slow|link-degraded"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The link from {{ $labels.name }} port {{ $labels.port }} to {{ $labels.uplink }} is slower than it was
      - alert: InfinibandLinkFlapping
        expr: >-
          (increase(infiniband_switch_port_link_downed_total[1h]) >= 2
          or changes(infiniband_switch_port_state[1h]) >= 4)
          * on (instance, guid, port) group_left (name, label, uplink, uplink_port, uplink_label) infiniband:cable{end!="b"}
          unless on (guid, port) infiniband_port_acknowledged{check=~"link-flap|link-lost"}
          unless on (guid, port) infiniband_port_out_of_service{state!="enabled_again"}
        labels: {severity: critical}
        annotations:
          summary: The link from {{ $labels.name }} port {{ $labels.port }} to {{ $labels.uplink }} keeps going down
      - alert: InfinibandLinkErrors
        expr: >-
          (increase(infiniband_switch_port_signal_errors_total[1h]) > 100
          or increase(infiniband_hca_port_signal_errors_total[1h]) > 100)
          * on (instance, guid, port) group_left (name, label, uplink, uplink_port, uplink_label) infiniband:cable
          unless on (guid, port) infiniband_port_acknowledged{check=~"link-errors|link-flap"}
          unless on (guid, port) infiniband_port_out_of_service{state!="enabled_again"}
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.name }} port {{ $labels.port }} receives damaged data from {{ $labels.uplink }} port
            {{ $labels.uplink_port }}; reseat or replace the cable
      - alert: InfinibandLinkDisabled
        expr: infiniband_port_out_of_service{state="disabled",end="a"}
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The link at {{ $labels.name }} port {{ $labels.port }} is down, because that port is disabled
      - alert: InfinibandLinkIsolated
        expr: infiniband_port_out_of_service{state="isolated",end="a"}
        labels: {severity: info}
        annotations:
          summary: The link at {{ $labels.name }} port {{ $labels.port }} is isolated; see ibisolate list
      - alert: InfinibandIsolationUndone
        expr: infiniband_port_out_of_service{state="enabled_again",end="a"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            The isolated link at {{ $labels.name }} port {{ $labels.port }} is enabled again, perhaps by a restart of
            that switch
      # Those that are left out have their own alerts above.
      - alert: InfinibandFinding
        expr: >-
          infiniband_findings{severity=~"warning|critical",check!~"link-lost|link-disabled|isolation-undone|sm-missing|sm-standby"} > 0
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
        expr: increase(rdma_link_downed_total[1h]) >= 2 or increase(rdma_eth_link_downs_total[1h]) >= 2
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }} port {{ $labels.port }} on {{ $labels.instance }} keeps going down"
      - alert: RdmaPauseStorm
        expr: increase(rdma_eth_pause_storms_total[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }} port {{ $labels.port }} on {{ $labels.instance }} saw a pause that did not end"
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
  - name: ibmesh
    rules:
      # Many hosts may name the same part.
      - alert: RdmaPathFault
        expr: sum by (kind, place, symptom) (infiniband_mesh_suspect_pairs)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The probes suspect the {{ $labels.kind }} {{ $labels.place }}: {{ $labels.symptom }}"
      - alert: RdmaProbesFailing
        expr: infiniband_mesh_errors > 0 or time() - infiniband_mesh_timestamp_seconds > 900
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "ibmesh on {{ $labels.instance }} has stopped, or cannot probe all its peers"
