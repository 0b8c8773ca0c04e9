"""Each alert rule in promtool, with a case that fires and one that does not."""
import json
import re
import subprocess

import pytest

from lab import ROOT

RULES = ROOT / "etc/alerts.yml"
PORT = '{guid="0xa",port="3"}'
STATE = 'infiniband_switch_port_state{guid="0xa",port="3",switch="leaf1"}'
SWITCH = 'infiniband_switch_up{guid="0xa",switch="leaf1"}'
ADAPTER = 'infiniband_hca_up{guid="0xb",hca="gpu7 mlx5_0"}'
LOCAL = '{device="mlx5_0",port="1"}'
ACTIVE, DOWN = (f'rdma_port_info{{device="mlx5_0",port="1",state="{state}"}}' for state in ("ACTIVE", "DOWN"))
RUN = 'infiniband_exporter_last_execution{collector="%s"}'
FAILURES = ['infiniband_exporter_%s{collector="local"}' % it for it in ("collect_errors", "collect_timeouts")]
STORE = 'infiniband_exporter_store_errors{collector="local"}'
MASTERS, STANDBYS = ('infiniband_subnet_managers{state="%s",fabric="f"}' % it for it in ("master", "standby"))
MASTER = 'infiniband_subnet_master_info{guid="%s",name="%s",fabric="f"}'
FAR_END = 'infiniband_switch_uplink_info{guid="0xc",port="9",switch="spine1",uplink="leaf1",uplink_port="3",end="b"}'
SUSPECT = 'infiniband_mesh_suspect_pairs{kind="switch",place="spine2",symptom="loss",instance="%s"}'
ON, OFF, TICKING = "1x40", "0x40", "0+60x40"  # a value a minute
HEALTHY = {
    'infiniband_switch_uplink_info{guid="0xa",port="3",switch="leaf1",uplink="gpu7 mlx5_0",uplink_port="1"}': ON,
    'infiniband_hca_uplink_info{guid="0xb",port="1",hca="gpu7 mlx5_0",uplink="leaf1",uplink_port="3"}': ON,
    **dict.fromkeys([STATE, SWITCH, ADAPTER, ACTIVE, 'rdma_device_up{device="mlx5_0"}'], ON),
    **dict.fromkeys([*FAILURES, STORE, 'infiniband_findings{check="link-slow",severity="warning"}'], OFF),
    **dict.fromkeys([MASTERS, STANDBYS, MASTER % ("0x1", "sm1"), FAR_END], ON),
    RUN % "local": TICKING,
    "infiniband_mesh_errors": OFF,
    "infiniband_mesh_timestamp_seconds": TICKING,
    RUN % "ibnetdiscover": TICKING,
    "infiniband_port_answered" + PORT: ON,
    "infiniband_switch_port_rate_bytes_per_second" + PORT: "200x40",
    "infiniband_switch_port_link_downed_total" + PORT: "7x20 8x20",
    "infiniband_switch_port_signal_errors_total" + PORT: "900+1x40",
    **{f"rdma_{it}_total{LOCAL}": "900x40" for it in ("link_downed", "port_faults", "port_retransmissions")},
}
BOTH = {"name": "leaf1", "uplink": "gpu7 mlx5_0"}


def out_of_service(state):
    ends = ['guid="0xa",port="3",name="leaf1",end="a"', 'guid="0xb",port="1",name="gpu7 mlx5_0",end="b"']
    return {f'infiniband_port_out_of_service{{{end},state="{state}"}}': ON for end in ends}


CASES = [  # an alert, what differs from health, and labels that it must have
    ("RdmaCollectorStale", {RUN % "ibnetdiscover": OFF}, {"collector": "ibnetdiscover"}),
    ("RdmaCollectorGone", {RUN % "ibnetdiscover": "0+60x9 stale"}, {"collector": "ibnetdiscover"}),
    ("RdmaCollectorFailing", {STORE: ON}, {"collector": "local"}),
    ("InfinibandManagerMissing", {MASTERS: "1x9 0x30"}, {"fabric": "f"}),
    (
        "InfinibandManagerFailover",
        {MASTER % ("0x1", "sm1"): "1x9 stale", MASTER % ("0x2", "sm2"): "_x10 1x30"},
        {"name": "sm2"},
    ),
    ("InfinibandStandbyLost", {STANDBYS: "1x9 0x30"}, {"fabric": "f"}),
    ("InfinibandLinkDown", {STATE: "1x9 0x30"}, BOTH),
    ("InfinibandLinkDown", {STATE: "1x9 0x30", 'infiniband_switch_port_state{guid="0xc",port="9"}': "1x9 0x30"}, BOTH),
    ("InfinibandSwitchDown", {SWITCH: OFF, STATE: OFF}, {"switch": "leaf1"}),
    ("InfinibandAdapterMissing", {ADAPTER: OFF}, {"hca": "gpu7 mlx5_0", "uplink": "leaf1"}),
    ("InfinibandPortSilent", {"infiniband_port_answered" + PORT: OFF}, BOTH),
    ("InfinibandLinkSlow", {"infiniband_switch_port_rate_bytes_per_second" + PORT: "200x9 50x30"}, BOTH),
    ("InfinibandLinkFlapping", {"infiniband_switch_port_link_downed_total" + PORT: "0+1x40"}, BOTH),
    ("InfinibandLinkFlapping", {STATE: "1 0 1 0 1x36"}, BOTH),
    ("InfinibandLinkErrors", {"infiniband_switch_port_signal_errors_total" + PORT: TICKING}, BOTH),
    ("InfinibandLinkDisabled", {STATE: "1x9 0x30", **out_of_service("disabled")}, {"name": "leaf1"}),
    ("InfinibandLinkIsolated", {STATE: "1 0 1 0 1 0x35", ADAPTER: OFF, **out_of_service("isolated")}, {"port": "3"}),
    ("InfinibandIsolationUndone", out_of_service("enabled_again"), {"name": "leaf1"}),
    ("InfinibandFinding", {'infiniband_findings{check="link-slow",severity="warning"}': ON}, {"check": "link-slow"}),
    ("RdmaCounterSaturated", {'infiniband_port_saturated{guid="0xa",port="3",counter="link_downed"}': ON}, BOTH),
    ("RdmaAdapterMissing", {'rdma_device_up{device="mlx5_0"}': OFF, DOWN: ON}, {"device": "mlx5_0"}),
    ("RdmaPortWentDown", {ACTIVE: "1x9 stale", DOWN: "_x10 1x30"}, {"device": "mlx5_0"}),
    ("RdmaPortFlapping", {"rdma_link_downed_total" + LOCAL: "0+1x40"}, {"device": "mlx5_0"}),
    ("RdmaPortFlapping", {"rdma_eth_link_downs_total" + LOCAL: "0+1x40"}, {"device": "mlx5_0"}),
    ("RdmaPauseStorm", {"rdma_eth_pause_storms_total" + LOCAL: "0x20 1x20"}, {"device": "mlx5_0"}),
    ("RdmaPortErrors", {"rdma_port_faults_total" + LOCAL: TICKING}, {"device": "mlx5_0"}),
    ("RdmaRetransmitting", {"rdma_port_retransmissions_total" + LOCAL: "0+60000x40"}, {"device": "mlx5_0"}),
    ("RdmaPathFault", {SUSPECT % "gpu1": ON, SUSPECT % "gpu2": ON}, {"place": "spine2"}),
    ("RdmaProbesFailing", {"infiniband_mesh_errors": ON}, {}),
    ("RdmaProbesFailing", {"infiniband_mesh_timestamp_seconds": OFF}, {}),
]


def case(changes, *counts):
    """After 35 minutes, each selector matches that many firing alerts."""
    return {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in {**HEALTHY, **changes}.items()],
        "promql_expr_test": [
            {
                "expr": f'count(ALERTS{{alertstate="firing",{selector}}}) or vector(0)',
                "eval_time": "35m",
                "exp_samples": [{"labels": "{}", "value": count}],
            }
            for selector, count in counts
        ],
    }


def check(folder, *tests):
    (folder / "cases.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": tests}))
    done = subprocess.run(["promtool", "test", "rules", folder / "cases.yml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_has_a_case():
    assert set(re.findall(r"alert: (\w+)", RULES.read_text())) == {name for name, *_ in CASES}


@pytest.mark.parametrize("name, changes, labels", CASES)
def test_an_alert_fires_alone_and_only_for_its_fault(tmp_path, name, changes, labels):
    selector = ",".join(f'{label}="{value}"' for label, value in {"alertname": name, **labels}.items())
    check(tmp_path, case({}, (f'alertname="{name}"', 0)), case(changes, (selector, 1), ("", 1)))


@pytest.mark.parametrize(
    "acknowledged, changes, alerts",
    [
        ("link-lost", {STATE: "1x9 0x30"}, 0),
        ("link-errors", {STATE: "1x9 0x30"}, 1),
        ("link-errors", {"infiniband_switch_port_signal_errors_total" + PORT: TICKING}, 0),
        ("link-flap", {"infiniband_switch_port_link_downed_total" + PORT: "0+1x40"}, 0),
    ],
)
def test_an_acknowledgement_ends_the_alert_of_its_kind(tmp_path, acknowledged, changes, alerts):
    mark = {f'infiniband_port_acknowledged{{guid="0xa",port="3",check="{acknowledged}"}}': ON}
    check(tmp_path, case({**changes, **mark}, ("", alerts)))
