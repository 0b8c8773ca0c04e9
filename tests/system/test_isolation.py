"""The lab hides a machine's own settings and state. They are planted in a mount namespace, and nowhere else."""
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from lab import BIN, LAB, ROOT, execute

USR_BIN = Path("/usr/bin")
SETTINGS = {
    "etc/fabric-diags/ibdoctor.conf": "planted=1",
    "etc/fabric-diags/ibcollect.conf": "planted=1",
    "etc/infiniband-diags/ibdiag.conf": "timeout=planted",
    "etc/rdma/ib-node-name-map": '0x2000 "planted"',
    "var/lib/fabric-diags/acks.json": "planted",
    "home/.local/state/fabric-diags/acks.json": "planted",
}
# Each command shows one of them, in its output or in a complaint.
COMMANDS = [
    "ibdoctor --list-acks",
    "ibcollect --json --sysfs-root sys",
    "ibaddr --sysfs-root sys",
    f"ibnetdiscover --load-cache {LAB}/odd.topo",
    f"ibdoctor --load-cache {LAB}/odd.topo --options /dev/null",
    "ibdoctor --list-acks --options /dev/null",
    "printenv NCCL_IB_TC",
]
PLANT = """set -e
           mount -t overlay -o lowerdir=$PWD/etc:/etc none /etc
           mount --bind var/lib /var/lib
           exec "$@" """
PROBE = """
import json, subprocess, sys
if sys.argv[1] == "lab":
    import lab
runs = [subprocess.run(command.split(), capture_output=True, text=True) for command in sys.argv[2:]]
print(json.dumps([run.stdout + run.stderr for run in runs]))
"""


@pytest.mark.parametrize("user", [[], ["unshare", "--map-user=1000", "--map-group=1000"]], ids=["root", "user"])
def test_planted_state_reaches_the_tools_only_without_the_lab(tmp_path, sysfs, user):
    sysfs.port("mlx5_0", link_layer="Ethernet", counters__symbol_error=0)
    for name, text in SETTINGS.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")

    def outputs(mode):
        env = {"PATH": f"{BIN}:{os.environ['PATH']}", "HOME": tmp_path / "home", "NCCL_IB_TC": "planted"}
        command = ["unshare", "-rm", "sh", "-c", PLANT, "sh", *user, sys.executable, "-B", "-c", PROBE, mode, *COMMANDS]
        done = subprocess.run(
            command, cwd=tmp_path, env={**env, "PYTHONPATH": ROOT / "tests/system"}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def is_affected(text):
        return any(word in text for word in ("planted", "acks.json", "ibdiag.conf"))

    assert [text for text in outputs("bare") if not is_affected(text)] == []
    assert [text for text in outputs("lab") if is_affected(text)] == []


def test_an_environment_of_a_tests_own_does_not_lead_to_the_real_home(tree):
    for run in (execute("printenv XDG_STATE_HOME", USR_BIN, env={}), tree.ours("printenv XDG_STATE_HOME", USR_BIN)):
        assert run.ok().out.startswith(tempfile.gettempdir())
