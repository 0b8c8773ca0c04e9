"""How soon the page can be used in Chromium, and how much an update moves."""
import statistics
import tempfile
import time
from pathlib import Path

from browser import Browser
from lab import execute, fattree, wait_until
from monitoring import await_sample, fetch, service


def seconds_to_open(page, address):
    """From the start of the navigation until the map has been laid out and painted. The median of five."""
    times = []
    for _ in range(5):
        page.open(address).settle()
        assert page.each("#map", "it.offsetHeight")[0] > 0
        times.append(page.ask("performance.now()") / 1000)
    return statistics.median(times)


def measure_live(fabric, page):
    leaf = "S-0002c90300a00000"
    options = "--fabric --interval 10s --db page.db"
    with fabric.firmware("busy", start=time.time()), service(options, fabric) as process:
        await_sample(process)
        address = f"http://127.0.0.1:{process.port}/"
        opening = seconds_to_open(page, address)

        # All that the open page fetches for one sample, in which every port has moved and a link has gone down.
        fabric.console(f'Unlink "{leaf}"[30]')
        try:
            sizes = []
            while not sizes or "missing" not in page.each("#cables path[d^=M]", "it.classList[0]"):
                shown = page.ask("performance.clearResourceTimings(), feed.model.update.time")
                wait_until(lambda: page.ask("feed.model.update.time") != shown, "an update")
                sizes.append(sum(page.ask("performance.getEntriesByType('resource').map(it => it.transferSize)")))
        finally:
            fabric.console(f'ReLink "{leaf}"[30]')
        whole = len(fetch(process.port, "/"))

    print(f"\nThe live page of {whole // 1000} kB: usable after {opening:.2f} s, and {max(sizes) // 1000} kB an update")
    return opening < 1 and max(sizes) < 100_000


def measure(fabric):
    with Browser() as page, tempfile.TemporaryDirectory() as folder:
        is_met = measure_live(fabric, page)

        (Path(folder) / "fabric").write_text(fattree(20, 64))
        summary = execute("ibdoctor --load-cache fabric --html page.html --json", cwd=folder).json["summary"]
        report = Path(folder) / "page.html"
        opening = seconds_to_open(page, report)
        print(f"A report of {report.stat().st_size / 1e6:.1f} MB ({summary}): usable after {opening:.2f} s")
    return is_met and opening < 3
