"""The collector's service and Prometheus, on loopback."""
import json
import re
import socket
import subprocess
import urllib.parse
import urllib.request
from contextlib import contextmanager
from datetime import datetime, timezone

from lab import BIN, ROOT, wait_until, words


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def fetch(port, path):
    """The text, or nothing while the server is not ready."""
    try:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return opener.open(f"http://127.0.0.1:{port}{path}", timeout=60).read().decode()
    except OSError:
        return ""


def series(text):
    """Each value by its name and labels, without that of the fabric."""
    text = re.sub(r',fabric="[\w-]+"', "", text)
    return {name: float(value) for name, value in re.findall(r"^(\w+\{.*\}) (\S+)$", text, re.M)}


def findings(process):
    """Those of a service that are no notes."""
    found = json.loads(fetch(process.port, "/findings.json"))["findings"]
    return [each for each in found if each["severity"] != "note"]


def await_sample(process):
    """Waits until the service has published a sample that began after this call."""
    now = datetime.now(timezone.utc).strftime("%FT%T.%f")[:-3] + "Z"
    wait_until(lambda: json.loads(fetch(process.port, "/findings.json") or "{}").get("time", "") > now, "a sample", 60)


@contextmanager
def running(command, **options):
    process = subprocess.Popen(command, **options)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


@contextmanager
def service(options, fabric=None, output=None, port=None, **settings):
    """ibcollect's service with its first sample taken. The process has its `port`."""
    port = port or free_port()
    place = {"env": {**fabric.env, **settings}, "cwd": fabric.directory} if fabric else {}
    command = [BIN / "ibcollect", "--listen", str(port), *words(options)]
    with running(command, stdout=output, stderr=subprocess.DEVNULL, **place) as process:
        process.port = port
        wait_until(lambda: fetch(port, "/findings.json") or process.poll() is not None, "the service")
        assert process.poll() is None
        yield process


@contextmanager
def prometheus(directory, ports):
    """With the configuration that is shipped, at a quicker pace. It gives a function that asks its API."""
    text = (ROOT / "etc/prometheus.yml").read_text()
    text = text.replace('"127.0.0.1:9315"', ", ".join(f'"127.0.0.1:{port}"' for port in ports))
    (directory / "prometheus.yml").write_text(re.sub(r"\d+s", "1s", text))
    (directory / "alerts.yml").write_text((ROOT / "etc/alerts.yml").read_text())
    port = free_port()

    def ask(what, **parameters):
        return json.loads(fetch(port, f"/api/v1/{what}?" + urllib.parse.urlencode(parameters)) or "{}").get("data", {})

    options = [f"--config.file={directory}/prometheus.yml", f"--storage.tsdb.path={directory}/tsdb"]
    with running(["prometheus", *options, f"--web.listen-address=127.0.0.1:{port}"], stderr=subprocess.DEVNULL):
        yield ask
