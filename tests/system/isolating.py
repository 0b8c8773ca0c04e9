"""A fabric whose switch ports can really be disabled."""
import re
from contextlib import contextmanager

from lab import Fabric


@contextmanager
def switchable(fabric, **options):
    """Within the block, `fabric.disabled()` gives the ports that are, and `fabric.changes()` all that was done."""
    state = fabric.directory / "ports"
    state.mkdir(exist_ok=True)
    (state / "log").touch()
    found = re.findall(r"0x(\w+) ports .* lid (\d+)", fabric.stock("ibswitches").ok().out)
    lids = {int(lid): f"S-{guid}" for guid, lid in found}

    fabric.disabled = lambda: {(path.name[:18], int(path.name[19:])) for path in state.glob("S-*")}
    fabric.changes = lambda: [line.split() for line in (state / "log").read_text().splitlines()]
    with fabric.firmware("switchable", state=str(state), lids=lids, **options):
        yield fabric


@contextmanager
def switchable_fabric(topology, **options):
    with Fabric(topology) as fabric, switchable(fabric, **options):
        yield fabric
