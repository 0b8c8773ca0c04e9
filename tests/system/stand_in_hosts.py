"""InfiniBand hosts on loopback, whose libibverbs is tests/lab/stand_in."""
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from lab import BIN, BUILD, execute
from monitoring import free_port
from shapes import HDR, write

STAND_IN = BUILD / "tests/libstand_in.so"
PKEYS = ("0xffff", "0x8001", "0x8002", "0x0000")


def lid_of(host, rail):
    return 100 * host + rail + 1


class StandInHosts:
    """Hosts gpu01, gpu02 and so on. `settings` are the stand-in's, without STAND_IN_, or variables of a job."""

    def __init__(self, directory, rails=2, **settings):
        self.directory, self.rails, self.port = directory, rails, free_port()
        self.settings = {"gbps": 190, **settings}

    def sysfs(self, host):
        root = self.directory / f"sys{host}"
        for rail in range(0 if root.exists() else self.rails):
            lid = lid_of(host, rail)
            files = {"state": "4: ACTIVE", "phys_state": "5: LinkUp", "link_layer": "InfiniBand", "rate": HDR}
            files.update({"lid": hex(lid), "sm_lid": "0x1", "gids/0": f"fe80:0000:0000:0000:0002:c903:0000:{lid:04x}"})
            files.update({f"pkeys/{index}": key for index, key in enumerate(PKEYS)})
            files.update({f"counters/{name}": 0 for name in ("symbol_error", "link_downed", "port_rcv_data")})
            write(root / f"class/infiniband/mlx5_{rail}/ports/1", files)
        return root

    def environment(self, host, **settings):
        settings = {"host": f"gpu{host:02}", **self.settings, **settings}
        named = {name if name.isupper() else f"STAND_IN_{name.upper()}": str(it) for name, it in settings.items()}
        return {**os.environ, "LD_PRELOAD": str(STAND_IN), **named}

    def command(self, host, arguments):
        return f"ibmesh --bandwidth --sysfs-root {self.sysfs(host)} --udp-port {self.port} {arguments}"

    def run(self, host, arguments="", **settings):
        return execute(self.command(host, arguments), env=self.environment(host, **settings))

    def start(self, host, arguments, **settings):
        tool, *rest = self.command(host, arguments).split()
        environment = self.environment(host, **settings)
        return subprocess.Popen([BIN / tool, *rest], env=environment, stdout=subprocess.PIPE, text=True)

    @contextmanager
    def responder(self, host, arguments, **settings):
        with self.start(host, "--serve " + arguments, **settings) as process:
            try:
                assert "Answering" in process.stdout.readline()
                yield
            finally:
                process.terminate()
                process.communicate()

    def job(self, started, arguments):
        """What the merge makes of the hosts that start."""
        with ThreadPoolExecutor(len(started)) as pool:
            runs = pool.map(lambda host: self.run(host, "--serve --json --duration 20ms " + arguments), started)
            return execute("ibmesh --merge --json", input="".join(run.out for run in runs).encode())
