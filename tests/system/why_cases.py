"""The scoreboard of ibwhy: seeded faults on the lab's fabric, each with the log of a job that it ends.

Which pairs fail follows from OpenSM's routes, as the stock dump_fts reads them. The hosts are gpu00 to gpu15,
with mlx5_0 in the first pod and mlx5_1 in the second. OpenSM and the tools run on gpu00.
"""
import os
import random
import re
import sqlite3
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from itertools import permutations

from job_logs import LAUNCHERS, NCCL, SHAPES, Log, Rank, clock
from lab import Fabric, fattree, wait_until
from rerouting import await_links, tables_of

TREE = re.sub(r"node(\d+) mlx5_0", lambda name: f"gpu{int(name[1]) % 16:02} mlx5_{int(name[1]) // 16}", fattree(2, 8))
LINK_ENDS = 192


def cabling():
    """Each node's key by its name, and for each (name, port) the far end."""
    keys, ends = {}, {}
    for key, name, ports in re.findall(r'^(?:Switch|Ca)\t\d+ "(\S+)"\t\t# "(.*?)"\n((?:\[.*\n)*)', TREE, re.M):
        keys[name] = key
        for port, far_port, far in re.findall(r'^\[(\d+)\]\t"\S+"\[(\d+)\].*?"(.*?)"', ports, re.M):
            ends[name, int(port)] = far, int(far_port)
    return keys, ends


KEYS, FAR_ENDS = cabling()


def own_end(rank):
    return f"{rank.host} {rank.device}", 1


def backdate(path, seconds):
    """Moves all that the history has into the past."""
    with closing(sqlite3.connect(path)) as database, database:
        for table in ("run", "link", "event", "change", "gauge", "progress"):
            database.execute(f"UPDATE {table} SET time_ms = time_ms - ?", [seconds * 1000])


class Job:
    """A job on 16 hosts, with a history whose first sample is 70 minutes old."""

    def __init__(self, fabric, chance, shape=None, launcher=None):
        self.fabric, self.chance, self.undo = fabric, chance, ExitStack()
        self.history = fabric.directory / f"history-{time.monotonic_ns()}.db"
        self.sample()
        backdate(self.history, 4200)

        nodes = fabric.stock("ibnetdiscover -p").ok().out
        lids = {name: int(lid) for lid, name in re.findall(r"^CA +(\d+) .*\( '(gpu.*?)' -", nodes, re.M)}
        self.ranks = sorted((Rank(*name.split(), lid) for name, lid in lids.items()), key=lambda rank: rank.number)
        self.tables = tables_of(fabric)
        self.pairs = [(one, other) for one, other in permutations(self.ranks, 2) if one.device == other.device]

        shape = shape or chance.choice(SHAPES)
        labelled = ["srun", "mpirun", "pdsh"]  # perftest's lines cannot be told apart without
        launcher = launcher or chance.choice(labelled if shape == "perftest" else list(LAUNCHERS))
        self.log = Log(shape, launcher, chance.choice([0, 0, 0, 0, 8, -5]))

    def sample(self):
        assert self.fabric.ours(f"ibcollect --fabric --db {self.history} -t 50").status in (0, 1)

    def route(self, one, other):
        """The ends of the cables from one to the other, and back."""
        ends = set()
        for source, target in ((one, other), (other, one)):
            end = own_end(source)
            while True:
                name = FAR_ENDS[end][0]
                ends |= {end, FAR_ENDS[end]}
                if name.startswith("gpu"):
                    break
                end = name, self.tables["0x" + KEYS[name][2:]][target.lid]
        return ends

    def pairs_over(self, *ends):
        return [pair for pair in self.pairs if self.route(*pair) & set(ends)]

    def any_uplink(self):
        ends = [(name, port) for name, port in FAR_ENDS if "leaf" in name and port > 4]
        return self.chance.choice([end for end in ends if self.pairs_over(end)])

    def any_victim(self):
        return self.chance.choice([rank for rank in self.ranks if rank.host != "gpu00"])

    def ranks_of(self, host):
        return [rank for rank in self.ranks if rank.host == host]

    def count(self, end, **counters):
        self.fabric.plant(KEYS[end[0]], end[1], **counters)
        self.undo.callback(self.fabric.plant, KEYS[end[0]], end[1], **dict.fromkeys(counters, 0))

    def pull(self, *ends, cut_off=0):
        """`cut_off` is how many cables are then out of reach besides."""
        self.fabric.console(*(f'Unlink "{KEYS[name]}"[{port}]' for name, port in ends))
        await_links(self.fabric, LINK_ENDS - 2 * (len(ends) + cut_off))
        self.undo.callback(await_links, self.fabric, LINK_ENDS)
        self.undo.callback(self.fabric.console, *(f'ReLink "{KEYS[name]}"[{port}]' for name, port in ends))

    def dies(self, pairs, dead=(), least=1):
        """Takes a sample, and writes the log in which some of `pairs` fail. Hosts that are `dead` write no more."""
        self.sample()
        chance, log = self.chance, self.log
        self.time = time.time() - chance.uniform(45, 60)
        for rank in self.ranks:
            log.start(rank, self.time - 3000)

        alive = [rank for rank in self.ranks if rank.host not in dead]
        pairs = [pair for pair in pairs if pair[0] in alive]
        chosen = list({one.host: (one, other) for one, other in chance.sample(pairs, len(pairs))}.values())
        chosen = chosen[: chance.randint(least, 5)]
        for number, (one, other) in enumerate(chosen):
            when = self.time + (chance.uniform(0, 3) if number else 0)
            log.fail(one, other, when)
            for _ in range(3):
                log.fail(one, other, when + 0.5, status=5)

        # Those that talked to a rank that has ended fail half a minute later, and the rest when their watchdog bites.
        busy = {rank.host for pair in chosen for rank in pair}
        others = [rank for rank in alive if rank.host not in busy]
        if chosen and others and log.shape in NCCL and chance.random() < 0.5:
            first = chosen[0][0]
            log.fail(chance.choice([rank for rank in others if rank.device == first.device]), first, self.time + 33)
        if log.shape in NCCL:
            for rank in others:
                log.time_out(rank, self.time + (40 if chosen else 0))

    def ask(self, options="", launcher="ibwhy --json"):
        path = self.fabric.directory / "job.log"
        path.write_text(self.log.text)
        os.utime(path, (self.time + 41, self.time + 41))
        return self.fabric.ours(f"{launcher} --db {self.history} -t 50 {options} job.log", TZ="UTC")


@dataclass
class Truth:
    verdict: str
    part: object = None  # a cable's end, or the name of a switch or a host
    firmware: dict = field(default_factory=dict)

    def is_named_by(self, suspect):
        ends = [(end["name"], end.get("port")) for end in suspect["place"]]
        if self.verdict == "link":
            return suspect["kind"] == "link" and self.part in ends
        return suspect["kind"] == self.verdict and self.part == suspect.get("host", ends[0][0])


KINDS = []


def kind(make):
    KINDS.append(make)
    return make


def plant_bystander(job, pairs):
    """Many errors, on a cable that none of the pairs could use."""
    used = {FAR_ENDS[own_end(rank)][0] for pair in pairs for rank in pair}
    hosts = {rank.host for pair in pairs for rank in pair}
    ends = [end for end, far in FAR_ENDS.items() if end[0].startswith("core")]
    ends += [own_end(rank) for rank in job.ranks if rank.host not in hosts]
    if job.log.shape != "2.3":  # which names no peer, so that any uplink is possible
        ends += [end for end in FAR_ENDS if "leaf" in end[0] and end[0] not in used and end[1] > 4]
    job.count(job.chance.choice(ends), SymbolErrorCounter=job.chance.randint(2000, 60000))


@kind
def dead_uplink_after_the_reroute(job):
    name, port = end = job.any_uplink()
    job.pull(end)
    wait_until(lambda: port not in tables_of(job.fabric)["0x" + KEYS[name][2:]].values(), "new routes")
    job.dies(job.pairs_over(end))
    return Truth("link", end)


@kind
def flapping_uplink_and_a_bystander(job):
    end = job.any_uplink()
    pairs = job.chance.sample(job.pairs_over(end), 3)
    job.count(end, LinkDownedCounter=1)
    plant_bystander(job, pairs)
    job.dies(pairs)
    return Truth("link", end)


@kind
def noisy_uplink(job):
    end = job.any_uplink()
    counter = job.chance.choice(["SymbolErrorCounter", "PortRcvErrors"])
    job.count(job.chance.choice([end, FAR_ENDS[end]]), **{counter: job.chance.randint(1000, 60000)})
    job.dies(job.pairs_over(end))
    return Truth("link", end)


@kind
def adaptive_routing(job):
    """The bad cable is on a shortest path of each pair, and in none of their tables."""
    name, port = end = job.any_uplink()
    leaves = {pair: [FAR_ENDS[own_end(rank)][0] for rank in pair] for pair in job.pairs}
    pairs = [pair for pair in job.pairs if leaves[pair].count(name) == 1 and end not in job.route(*pair)]
    job.count(end, SymbolErrorCounter=job.chance.randint(1000, 60000))
    job.dies(pairs)
    return Truth("link", end, {"program": "adaptive", "enabled": True})


@kind
def pulled_host_cable(job):
    end = own_end(job.any_victim())
    job.pull(end)
    job.dies(job.pairs_over(end))
    return Truth("link", end)


@kind
def dead_switch(job):
    name = job.chance.choice([name for name in KEYS if name.startswith("pod") and name != "pod00-leaf00"])
    ends = [end for end in FAR_ENDS if end[0] == name]
    job.pull(*ends)
    job.dies(job.pairs_over(*ends))
    return Truth("switch", name)


@kind
def host_without_power(job):
    host = job.any_victim().host
    ends = [own_end(rank) for rank in job.ranks_of(host)]
    job.pull(*ends)
    job.dies(job.pairs_over(*ends), dead=[host])
    return Truth("host", host)


def dead_peer(job, with_bystander):
    if job.log.shape == "2.3":
        job.log.shape = "2.10"  # the oldest names no peer, so nothing could lead to it

    victim = job.any_victim()
    pairs = job.chance.sample([pair for pair in job.pairs if pair[1] == victim], 4)
    if with_bystander:
        plant_bystander(job, pairs)
    job.dies(pairs, dead=[victim.host], least=2)
    return Truth("host", victim.host)


@kind
def dead_peer_with_healthy_links(job):
    return dead_peer(job, with_bystander=job.chance.random() < 0.5)


@kind
def errors_long_before_a_dead_peer(job):
    job.count(job.any_uplink(), SymbolErrorCounter=50000)
    job.sample()
    backdate(job.history, 4400)
    return dead_peer(job, with_bystander=False)


@kind
def no_fault_at_all(job):
    """A rank hangs or runs out of memory, and perhaps a cable counts a few errors."""
    job.log = Log(job.chance.choice(list(NCCL)), job.log.launcher)
    job.count(job.any_uplink(), SymbolErrorCounter=job.chance.randint(0, 5))
    victim = job.any_victim()
    job.dies([], dead=[victim.host])
    if job.chance.random() < 0.5:
        job.log.write(victim, job.time - 600, "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB")
    return Truth("application")


@contextmanager
def planted(fabric, number):
    seed, index = divmod(number, len(KINDS))
    job = Job(fabric, random.Random(number))
    with job.undo:
        truth = KINDS[index](job)
        if truth.firmware:
            job.undo.enter_context(fabric.firmware(**truth.firmware))
        yield f"{KINDS[index].__name__}, seed {seed}, {job.log.shape} under {job.log.launcher}", job, truth


def play(numbers):
    """The cases that name a wrong part, and those that miss the right one."""
    mistakes = []
    with Fabric(TREE) as fabric:
        for number in numbers:
            with planted(fabric, number) as (title, job, truth):
                span = f"--since '{clock(job.time - 900)}' --until '{clock(job.time + 41)}'"
                is_untimed = not re.search(r"\d:\d\d:\d\d(?! elapsed)|\[\d{10}", job.log.text)
                answer = job.ask(span if is_untimed and job.chance.random() < 0.5 else "").json

            suspects = answer["suspects"]
            words = f"{title}: {answer['verdict']}: {answer['summary']} {[each['place'] for each in suspects]}"
            if not all(map(truth.is_named_by, suspects)) or answer["verdict"] not in (truth.verdict, "unknown"):
                mistakes.append(("wrong", words))
            elif not (suspects if truth.part else answer["verdict"] == truth.verdict):
                mistakes.append(("missed", words))
    return mistakes


def report(count):
    mistakes = play(range(count))

    tally = Counter(kind for kind, _ in mistakes)
    right = count - len(mistakes)
    print(f"\nibwhy on {count} cases: {right} name the right part first, {tally['wrong']} a wrong one")
    for kind, words in mistakes:
        print(f"  {kind}: {words}")
    return not tally["wrong"] and right >= 0.95 * count
