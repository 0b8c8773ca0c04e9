import pytest

from lab import LAB, Fabric, Guest, fattree


@pytest.fixture(scope="session")
def tree():
    """52 healthy nodes. A test may plant counters here, but not change the cabling."""
    with Fabric(fattree(2, 8)) as fabric:
        yield fabric


@pytest.fixture(scope="session")
def odd():
    with Fabric((LAB / "odd.topo").read_text()) as fabric:
        yield fabric


@pytest.fixture
def fresh():
    """52 nodes for one test to ruin."""
    with Fabric(fattree(2, 8)) as fabric:
        yield fabric


@pytest.fixture(scope="session")
def guest():
    with Guest() as running:
        yield running


class Sysfs:
    def __init__(self, root):
        self.root = root

    def port(self, device, number=1, **changes):
        """An active InfiniBand port. A name's __ stands for /, and None leaves a file out."""
        files = {
            "state": "4: ACTIVE",
            "phys_state": "5: LinkUp",
            "link_layer": "InfiniBand",
            "lid": "0x7",
            "sm_lid": "0x1",
            "lid_mask_count": "0",
            "rate": "200 Gb/sec (4X HDR)",
            "gids__0": f"fe80:0000:0000:0000:0002:c903:0000:{number:04x}",
            **changes,
        }
        directory = self.root / f"class/infiniband/{device}/ports/{number}"
        for name, content in files.items():
            if content is not None:
                path = directory / name.replace("__", "/")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(f"{content}\n")
        return directory


@pytest.fixture
def sysfs(tmp_path):
    return Sysfs(tmp_path / "sys")
