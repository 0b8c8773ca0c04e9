"""The shipped pods' commands in namespaces with just what their manifests ask for, and Slurm's own daemons, on RoCE."""
import json
import re
import shlex

import pytest
import yaml

from lab import BUILD, ROOT, Guest, wait_until
from test_units import GET

OBJECTS = {
    each["kind"]: each
    for name in ("node-check", "mesh-job")
    for each in yaml.safe_load_all((ROOT / f"etc/kubernetes-{name}.yaml").read_text())
}
DAEMON, JOB = (OBJECTS[kind]["spec"]["template"]["spec"] for kind in ("DaemonSet", "Job"))
CHECK, METRICS = DAEMON["containers"]
(RULE,) = json.loads((ROOT / "etc/npd.json").read_text())["rules"]
# What node-problem-detector runs. On a busy machine, the emulated guest is too slow for its usual deadline.
PLUGIN = [RULE["path"], *RULE["args"], "--deadline", "120s"]
IMAGE_COMMAND = json.loads(re.search(r"^CMD (.*)", (ROOT / "packaging/Containerfile").read_text(), re.M)[1])
ALL_DEVICES = "uverbs* umad* rdma_cm"
HEALTH_CHECK = f"env SLURMD_NODENAME=gpu01 {ROOT}/etc/slurm-healthcheck"

SLURM = f"""set -e
    mount -t tmpfs none /sys/fs/cgroup; mkdir -p /etc/slurm slurm/spool /sys/fs/cgroup/systemd
    mount -t cgroup -o none,name=systemd none /sys/fs/cgroup/systemd
    cat >/etc/slurm/slurm.conf <<END
ClusterName=lab
SlurmctldHost=lab(127.0.0.1)
AuthType=auth/none
CredType=cred/none
StateSaveLocation=/run/slurm
SlurmdSpoolDir=/run/slurm/spool
ProctrackType=proctrack/pgid
MailProg=/bin/true
MessageTimeout=100
HealthCheckProgram={ROOT}/etc/slurm-healthcheck
HealthCheckInterval=5
NodeName=gpu01 NodeHostname=lab NodeAddr=127.0.0.1
PartitionName=all Nodes=gpu01 Default=YES
END
    slurmctld -D >slurmctld.log 2>&1 & echo $!
    slurmd -D -N gpu01 >slurmd.log 2>&1 & echo $!"""


@pytest.fixture(scope="module")
def booted():
    with Guest() as guest:
        guest.run(
            f"""mkdir -p /opt/fabric-diags /etc/fabric-diags /var/lib/fabric-diags settings state
            mount --bind {BUILD} /opt/fabric-diags; hostname lab; echo '127.0.0.1 lab' >>/etc/hosts"""
        ).ok()
        guest.run("cat >settings/ibdoctor.conf <<END\n" + OBJECTS["ConfigMap"]["data"]["ibdoctor.conf"] + "END").ok()
        yield guest


@pytest.fixture
def host(booted):
    yield booted
    booted.run("ip link set ve1 up; sleep 1; rm -f state/* /var/lib/fabric-diags/* /etc/fabric-diags/*").ok()


def in_pod(command, pod=DAEMON, container=CHECK, devices=ALL_DEVICES, name=None):
    """The command as a kubelet would start it. Without `devices`, the device plugin has given it nothing."""
    security = container["securityContext"]
    assert pod["hostNetwork"] and security["readOnlyRootFilesystem"] and security["capabilities"]["drop"] == ["ALL"]
    assert any(resource.startswith("rdma/") for resource in container["resources"]["limits"])

    added = "".join(",+" + each.lower() for each in security["capabilities"].get("add", []))
    steps = [
        "mount -t tmpfs none /mnt; mkdir /mnt/infiniband; cp -a /dev/null /dev/urandom /mnt",
        f"(cd /dev/infiniband; cp -a {devices} /mnt/infiniband)" if devices else "",
        "mount --move /mnt /dev",
        *(f"mount --bind /run/{each['name']} {each['mountPath']}" for each in container.get("volumeMounts", [])),
        f"hostname {name}" if name else "",
        "for each in / /sys /run; do mount -o remount,bind,ro $each; done; cd /; ulimit -l 64",
        f"exec setpriv --no-new-privs --bounding-set=-all{added} --inh-caps=-all {shlex.join(map(str, command))}",
    ]
    return "unshare --mount --uts --ipc --pid --kill-child --mount-proc bash -ec " + shlex.quote("\n".join(steps))


def test_a_healthy_host(host):
    for command in (PLUGIN, PLUGIN, IMAGE_COMMAND):
        run = host.run(in_pod(command)).ok()
        assert run.err == "" and re.match(r"OK\n|.*Found nothing wrong.* this host's 2 ports", run.out, re.S)

    server = host.run(in_pod(METRICS["command"], container=METRICS) + " >metrics.log 2>&1 & echo $!").out
    wait_until(lambda: "rdma_port_info" in host.run(GET % METRICS["ports"][0]["containerPort"]).out, "the metrics", 200)
    assert host.run(f"kill -KILL {server.strip()}; cat metrics.log").out == ""


def test_a_dead_rail_is_a_problem_and_its_flap_outlives_the_pod(host):
    host.run(in_pod(PLUGIN)).ok()
    host.run("ip link set ve1 down; sleep 1").ok()
    run = host.run(in_pod(PLUGIN))
    assert run.status == 1 and re.search("rxe[01]", run.out) and len(run.out) <= 80
    assert host.run(in_pod(IMAGE_COMMAND)).status in (1, 2)

    host.run("ip link set ve1 up; sleep 2").ok()
    assert [host.run(in_pod(PLUGIN)).out.split(":")[0] for _ in range(2)] == ["link-flap"] * 2


def test_a_pod_without_its_devices_is_a_problem_and_every_tool_says_why(host):
    run = host.run(in_pod(PLUGIN, devices=None))
    assert run.status == 1 and run.out.startswith("verbs-access: a job here cannot open any rail")

    for command in (IMAGE_COMMAND, ["ibprobe"], ["ibmesh", "192.0.2.2"], ["ibmesh", "--bandwidth"], ["ibping", "-S"]):
        run = host.run(in_pod(command, devices=None))
        assert run.status != 0 and "a pod must ask for the cluster's RDMA resource" in run.out + run.err, command


def test_a_pod_judges_only_the_devices_that_it_was_given(host):
    host.run("ip link add spare type dummy; rdma link add rxe2 type rxe netdev spare").ok()
    try:
        whole = host.run(in_pod(["ibdoctor", "--format", "drain", "--role", "rxe*:rail"]))
        part = host.run(in_pod(["ibdoctor", "--local", "--json", "--role", "rxe*:rail"], devices="uverbs1 rdma_cm"))
        probe = host.run(in_pod(["ibprobe", "--json"], JOB, JOB["containers"][0], devices="uverbs1 rdma_cm"))
    finally:
        host.run("rdma link delete rxe2; ip link delete spare").ok()

    assert whole.status == 1 and "rxe2" in whole.out
    assert part.status == 0 and [each["device"] for each in part.json["ports"]] == ["rxe1"]
    assert "was not given rxe0, rxe2" in part.out and probe.ok().json["local_port"]["device"] == "rxe1"


def test_a_file_that_the_host_itself_lacks_is_a_fault(host):
    def without(name):
        path = "/dev/infiniband/" + name
        return host.run(f"mv {path} {path}.away; ibdoctor --format drain; mv {path}.away {path}").out

    assert without("uverbs1").startswith("CRITICAL verbs-access: a job here cannot open rxe1")
    assert without("rdma_cm").startswith("WARNING verbs-access: a job here cannot open rdma_cm")


def test_the_mesh_job(host):
    """The second pod starts once the first listens on UDP port 18525, which is 485D in hex."""
    (mesh,) = JOB["containers"]
    command = [*mesh["command"], "--gather", "30s", "--wait", "2s", "--flows", "8"]
    pods = [in_pod(command, JOB, mesh, f"uverbs{rank} rdma_cm", f"gpu0{rank + 1}") for rank in (0, 1)]
    names = "printf '192.0.2.1 gpu01\\n192.0.2.2 gpu02\\n' >>/etc/hosts"
    run = host.run(
        f"""{names}; holder=$({Guest.HOLD_MESH_PORTS})
        {pods[0]} >log0 2>&1 &
        until grep -q ' 00000000:485D ' /proc/net/udp || [ -s log0 ]; do sleep 0.2; done; sleep 1
        {pods[1]} >log1 2>&1; wait; kill $holder; cat log0 log1 | ibmesh --merge"""
    )
    assert run.status == 0 and "2 of 2 pairs" in run.out, run.out + run.err


def test_the_status_comes_while_a_thread_cannot_end(host):
    """A frozen thread takes no signal, like one in a stuck driver."""
    run = host.run(
        """set -e; mkdir -p cold sick/class/infiniband/mlx5_0/ports/1; mkfifo sick/class/infiniband/mlx5_0/ports/1/state
        mount -t cgroup -o freezer none cold; mkdir cold/stuck
        timeout -s KILL 120 ibdoctor --format npd --deadline 40s --sysfs-root sick >answer & caller=$!
        until thread=$(grep -l wait_for_partner /proc/[0-9]*/task/*/wchan 2>/dev/null); do sleep 0.1; done
        basename "$(dirname "$thread")" >cold/stuck/tasks; echo FROZEN >cold/stuck/freezer.state
        wait $caller || echo $?; wc -l <cold/stuck/tasks; cat answer; echo THAWED >cold/stuck/freezer.state"""
    )
    assert run.out.startswith("1\n1\ndevice-unreadable: mlx5_0"), run.err


def test_slurm_drains_and_resumes_only_its_own_drains(host):
    def node():
        return host.run("sinfo --noheader --format '%t %E'").out.strip()

    def check():
        """It waits for a turn between slurmd's own checks."""
        wait_until(lambda: host.run(HEALTH_CHECK).status == 0, "a check", 300)

    host.run("printf 'ports=2\\nhold=0\\ndeadline=45s\\n' >/etc/fabric-diags/ibdoctor.conf").ok()
    daemons = host.run(SLURM).ok().out.split()
    try:
        wait_until(lambda: node() == "idle none", "slurmd", 300)
        host.run("ip link set ve1 down").ok()
        wait_until(lambda: node().startswith("drain ibdoctor: CRITICAL port-down: rxe"), "the drain", 300)
        host.run("ip link set ve1 up").ok()
        wait_until(lambda: node() == "idle none", "the end of the drain", 300)

        host.run("scontrol update nodename=gpu01 state=drain reason='new DIMMs'").ok()
        check()
        host.run("ip link set ve1 down; sleep 1").ok()
        check()
        assert node() == "drain new DIMMs"
    finally:
        print(node(), host.run("tail slurmd.log; kill -KILL " + " ".join(daemons)).out)


def test_a_health_check_does_nothing_while_another_runs(host):
    run = host.run(f"flock /run/ibdoctor-slurm.lock {HEALTH_CHECK}")
    assert (run.status, run.err) == (3, "ibdoctor: the check before this one is still running\n")
