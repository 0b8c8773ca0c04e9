"""A leaf and spine RoCE fabric in the guest, its faults, and made-up results of a large job."""
import json
from contextlib import contextmanager

from lab import LAB, Guest


def address_of(adapter):
    return f"198.51.100.{64 * (adapter // 10) + 4 * (adapter % 10) + 2}"


HOSTS = {name: address_of(name) for name in (11, 12, 21, 22)}
QUEUE = "tc -n spineS qdisc {} dev leaf2 root"
# For each: how to cause it at spine S, how to undo it, and ibmesh's word for it.
FAULTS = {
    "total loss": (QUEUE.format("add") + " netem loss 100%", QUEUE.format("del"), "loss"),
    "30% loss": (QUEUE.format("add") + " netem loss 30%", QUEUE.format("del"), "loss"),
    "small MTU": ("ip -n leaf2 link set spineS mtu 1500", "ip -n leaf2 link set spineS mtu 9000", "mtu"),
}


def spine_address(spine, leaf=1):
    return f"203.0.113.{8 * spine + 4 * leaf - 2}"


def suspects(run, *fields):
    return [tuple(each.get(field) for field in fields) for each in run.json["suspects"]]


class Clos(Guest):
    """Three spines, and two leaves with two hosts each."""

    def __enter__(self):
        self.run(f"{LAB}/roce-clos 3 2").ok()
        return self

    def probe(self, arguments, source=11):
        return self.run(f"{self.AS_USER} ibmesh --json -C rh{source} {arguments}")

    @contextmanager
    def changed(self, do, undo):
        self.run(do).ok()
        try:
            yield
        finally:
            self.run(undo).ok()

    def fault(self, name, spine):
        return self.changed(*(command.replace("spineS", f"spine{spine}") for command in FAULTS[name][:2]))

    def responders(self, *hosts, options=""):
        devices = " ".join(f"-C rh{host}" for host in hosts) + " " + options
        return self.changed(
            f""": >serving; {self.AS_USER} ibmesh --serve {devices} >serving 2>&1 & echo $! >responder
                until grep -q Answering serving; do kill -0 $! || exit; sleep 0.1; done""",
            "kill $(<responder) && until grep -q Answered serving; do sleep 0.1; done",
        )


class ShapedClos(Clos):
    """Four hosts with two rails, two on each leaf, whose links carry 20 Mbit/s."""

    RAILS = {"gpu1": (11, 12), "gpu2": (13, 14), "gpu3": (21, 22), "gpu4": (23, 24)}
    LIMIT = "tbf rate {}mbit burst 9k limit 8m"

    def __enter__(self):
        names = "".join(f"{address_of(rails[0])} {host}\n" for host, rails in self.RAILS.items())
        self.run(f"modprobe sch_tbf && {LAB}/roce-clos 3 4 && printf '{names}' >>/etc/hosts").ok()
        self.run("echo open sesame >token;" + self.queue(sum(self.RAILS.values(), ()), self.LIMIT.format(20))).ok()
        return self

    @staticmethod
    def queue(adapters, discipline):
        """For what the leaves send to these adapters."""
        command = "tc -n leaf{0} qdisc del dev h{1} root 2>/dev/null; tc -n leaf{0} qdisc add dev h{1} root {2}"
        return ";".join(command.format(*divmod(each, 10), discipline) for each in adapters)

    def on_links(self, adapters, discipline):
        return self.changed(self.queue(adapters, discipline), self.queue(adapters, self.LIMIT.format(20)))

    def on_spine(self, spine, discipline):
        command = f"for leaf in 1 2; do tc -n spine{spine} qdisc {{}} dev leaf$leaf root {{}}; done"
        return self.changed(command.format("add", discipline), command.format("del", ""))

    def job(self, options):
        named = "unshare -u sh -c 'echo $0 >/proc/sys/kernel/hostname; exec \"$@\"'"
        starts = (
            f"{named} {host} ibmesh --serve --json -C rh{one} -C rh{other} {options} 'gpu[1-4]' >{host}.json &"
            for host, (one, other) in self.RAILS.items()
        )
        return self.run("\n".join(starts) + "\nwait; cat gpu?.json | ibmesh --merge --json")


def job_results(hosts, rails, dead, bad_spine):
    """Each host's JSON. A rail has 8 spines, and leaves of 32 hosts. `dead` is a host and a rail, and `bad_spine`
    a rail and a spine, which is 10.200.RAIL.SPINE."""

    def losses(sent, lost=0):
        return {"sent": sent, "lost": lost}

    def end(host, rail):
        address = f"10.{rail}.{host // 250}.{host % 250 + 1}"
        return {"host": f"gpu{host:04}", "device": f"mlx5_{rail}", "address": address, "rail": rail, "mtu_bytes": 4096}

    def counts(flows, failed):
        small, full = losses(8 * flows, 2 * failed), losses(4 * flows, failed)
        return {"flows": losses(flows, failed), "small": small, "full": full}

    def pair(source, target, rail):
        ends = {"from": end(source, rail), "to": end(target, rail)}
        if dead in ((source, rail), (target, rail)):
            return {**ends, "state": "silent", "small": losses(16, 16), "ip": losses(16, 16), "paths": []}
        found = {**ends, "state": "ok", **counts(64, 0), "echoes": losses(768), "round_trip_us": 11.5, "paths": []}
        if rail == bad_spine[0] and source // 32 != target // 32:
            found.update(state="lossy", **counts(64, 8))
            for spine in range(8):
                hops = [f"10.100.{rail}.{source // 32}", f"10.200.{rail}.{spine}", f"10.100.{rail}.{target // 32}"]
                found["paths"].append({"hops": hops, **counts(8, 8 * (spine == bad_spine[1]))})
        return found

    steps = [sign * (1 + step * (hosts // 2) // 4) for step in range(4) for sign in (1, -1)]
    for host in range(hosts):
        pairs = [pair(host, (host + step) % hosts, rail) for step in steps for rail in range(rails)]
        yield json.dumps({"schema": 1, "errors": [], "host": f"gpu{host:04}", "pairs": pairs}, indent=2) + "\n"
