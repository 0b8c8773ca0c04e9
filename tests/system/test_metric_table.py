"""docs/metrics.md says what the table of metrics does."""
import re

from lab import ROOT

TABLE = (ROOT / "libdiag/render/metric_table.cpp").read_text()
ROWS = re.findall(r'\{"((?:infiniband|rdma)_[\w{}]+)",\s+(\w+),', TABLE)


def documented_names():
    """The first column of each table of names, behind the prefixes that its heading or the text above it gives."""
    names = set()
    for section in (ROOT / "docs/metrics.md").read_text().split("\n## "):
        table = re.search(r"^\| Name.*\n\|-.*\n((?:\|.*\n)+)", section, re.M)
        if not table:
            continue

        prefixes = re.findall(r"`((?:infiniband|rdma)_(?:\w+_)?)`", section[: table.start(1)])
        for line in table[1].splitlines():
            names |= {prefix + name for prefix in prefixes for name in re.findall(r"`(\w+)`", line.split("|")[1])}
    return {name.replace("KIND", kind) for name in names for kind in ("switch", "hca")}


def test_the_docs_name_every_metric_and_no_other():
    # These are among the counters that the row rdma_{} stands for.
    examples = {"rdma_FILE_total", "rdma_port_xmit_data_bytes_total", "rdma_port_rcv_data_bytes_total"}
    documented = {re.sub("COUNTER|FILE", "{}", name) for name in documented_names() - examples}
    assert sorted(documented) == sorted(name for name, _ in ROWS)


def test_counters_and_only_they_end_in_total():
    assert [name for name, kind in ROWS if name.endswith("_total") != (kind == "counter")] == []
