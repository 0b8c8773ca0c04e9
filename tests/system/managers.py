"""Subnet managers that a test starts and stops itself, on a fabric that was made with FABRIC_SM=0."""
import re
import subprocess
from contextlib import contextmanager

from lab import Fabric, wait_until

SETTINGS = "sminfo_polling_timeout 300\npolling_retry_number 2\nhonor_guid2lid_file TRUE\n"


class Manager:
    def __init__(self, fabric, host=None, priority=5):
        self.fabric, self.priority, self.process = fabric, priority, None
        self.host = host or fabric.env["SIM_HOST"]
        self.folder = fabric.directory / f"manager-{self.host}"
        self.folder.mkdir()
        (self.folder / "conf").write_text(SETTINGS)

    def has_logged(self, words):
        log = self.folder / "log"
        return log.exists() and words in log.read_text(errors="replace")

    def start(self, until="SUBNET UP"):
        (self.folder / "log").unlink(missing_ok=True)
        places = dict.fromkeys(["OSM_CACHE_DIR", "OSM_TMP_DIR"], str(self.folder))
        self.process = subprocess.Popen(
            f"/usr/sbin/opensm -F conf --sweep 0 --debug 2 --log_file log -p {self.priority}".split(),
            env={**self.fabric.env, **places, "WIRE_MANAGER": "1", "SIM_HOST": self.host},
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        wait_until(lambda: self.has_logged(until), "OpenSM to log " + until, 30)
        return self

    def kill(self):
        if not self.process:
            return

        self.process.kill()
        self.process.wait()
        self.fabric.release(self.process.pid)
        self.process = None

    def exchange_lids(self, one, other):
        """For its next start. Both are port GUIDs."""
        path = self.folder / "guid2lid"
        path.write_text(re.sub(f"{one}|{other}", lambda guid: other if guid[0] == one else one, path.read_text()))


@contextmanager
def with_manager(topology):
    """A fabric with its `manager` running. Further ones go into its `managers`, which all end with the block."""
    with Fabric(topology, FABRIC_SM="0") as fabric:
        fabric.manager = Manager(fabric)
        fabric.managers = [fabric.manager]
        try:
            fabric.manager.start()
            yield fabric
        finally:
            for each in fabric.managers:
                each.kill()
