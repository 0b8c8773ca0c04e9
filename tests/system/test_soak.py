"""The service through seeded random events. SOAK_EVENTS says how many, and SOAK_SEED which."""
import os
import random
import re
from collections import Counter
from contextlib import ExitStack

from managers import with_manager
from monitoring import await_sample, fetch, findings, service
from rerouting import await_links
from test_changes import query
from test_doctor import TREE
from test_monitor import locked

EVENTS, SEED = int(os.environ.get("SOAK_EVENTS", 30)), int(os.environ.get("SOAK_SEED", 1))
LEAVES = [f"0x0002c90300a000{number}0" for number in range(1, 8)]  # the first has the manager


class Soak:
    """Faults go to ports 1, 2 and 5 of the leaves: two hosts' cables and an uplink. All others must stay healthy."""

    def __init__(self, fabric, chance):
        self.fabric, self.chance = fabric, chance
        self.readings, self.planted = Counter(), Counter()
        self.faulty, self.pulled = set(), set()
        self.running, self.lock, self.locked_for = ExitStack(), ExitStack(), 0
        self.start_service()

    def start_service(self):
        self.running.close()
        self.process = self.running.enter_context(service("--fabric --interval 50ms -t 50 --db h.db", self.fabric))

    def any_port(self):
        ports = {(leaf, port) for leaf in LEAVES for port in (1, 2, 5)}
        return self.chance.choice(sorted(ports - self.pulled))

    def set_counter(self, port, counter, value):
        self.readings[port, counter] = value
        self.fabric.plant("S-" + port[0][2:], port[1], **{counter: value})

    def count(self, counter, amount):
        port = self.any_port()
        self.planted[port, counter] += amount
        self.set_counter(port, counter, self.readings[port, counter] + amount)
        return port

    def errors(self):
        return self.count("SymbolErrorCounter", self.chance.randint(1, 2000))

    def flap(self):
        return self.count("LinkDownedCounter", 1)

    def reset(self):
        counting = sorted(key for key, value in self.readings.items() if value and key[0] not in self.pulled)
        if counting:
            self.set_counter(*self.chance.choice(counting), 0)

    def move_cable(self, command, port):
        self.fabric.console(f'{command} "S-{port[0][2:]}"[{port[1]}]')
        await_links(self.fabric, 192 - 2 * len(self.pulled))

    def pull(self):
        port = self.any_port()
        self.pulled.add(port)
        self.move_cable("Unlink", port)
        return port

    def plug(self):
        if self.pulled and not self.locked_for:
            port = self.chance.choice(sorted(self.pulled))
            self.pulled.remove(port)
            self.move_cable("ReLink", port)

    def restart_manager(self):
        self.fabric.manager.kill()
        self.fabric.manager.exchange_lids(*self.chance.sample(LEAVES, 2))
        self.fabric.manager.start()

    def lock_database(self):
        if not self.locked_for:
            self.lock.enter_context(locked(self.fabric.directory / "h.db"))
            self.locked_for = 3

    def play(self, event):
        port = event()
        self.faulty |= {port} - {None}
        await_sample(self.process)

        self.locked_for = max(self.locked_for - 1, 0)
        if not self.locked_for:
            self.lock.close()
        self.check_findings(event.__name__)

    def check_findings(self, after):
        blamed = set()
        for finding in findings(self.process):
            places = [finding["place"], *finding.get("other_places", [])]
            if finding["check"] == "uplink-pattern":
                assert all((place[0]["guid"], 5) in self.pulled or "spine" in place[0]["name"] for place in places)
                continue

            for place in places:
                ends = {(end["guid"], end.get("port")) for end in place}
                assert ends & self.faulty, f"after {after}, a healthy part has {finding}"
                blamed |= ends
        assert self.faulty - blamed == set(), f"after {after}, a fault is no finding"


def test_totals_and_findings_stay_true():
    chance = random.Random(SEED)
    with with_manager(TREE) as fabric:
        soak = Soak(fabric, chance)
        kinds = [soak.errors] * 6 + [soak.reset] * 3 + [soak.flap, soak.plug] * 2
        kinds += [soak.pull, soak.restart_manager, soak.lock_database, soak.start_service]
        with soak.running, soak.lock:
            events = (kinds * EVENTS)[:EVENTS]
            chance.shuffle(events)
            for event in events:
                soak.play(event)

            soak.lock.close()
            soak.locked_for = 0
            while soak.pulled:
                soak.play(soak.plug)
            await_sample(soak.process)
            metrics = fetch(soak.process.port, "/metrics")

        rows = query(
            fabric.directory / "h.db",
            "SELECT guid, number, counter, sum(amount) FROM events JOIN ports ON ports.id = port"
            " WHERE kind = 'grew' AND counter IN ('symbol_error', 'link_downed') GROUP BY port, counter",
        )

    names = {"SymbolErrorCounter": "symbol_error", "LinkDownedCounter": "link_downed"}
    planted = {(*port, names[counter]): amount for (port, counter), amount in soak.planted.items()}
    served = re.findall(r'_port_(symbol_error|link_downed)_total\{guid="(\w+)",port="(\d+)".* ([1-9]\d*)\n', metrics)
    assert {tuple(row[:3]): row[3] for row in rows} == planted
    assert {(guid, int(port), counter): int(total) for counter, guid, port, total in served} == planted
