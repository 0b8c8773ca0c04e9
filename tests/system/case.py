"""What a case of the scoreboard is, and how a kind of case is registered.

A kind is a function of a seeded `random.Random` and an empty directory, which plants its fault and returns a Case:

    @plants("port-down")
    def rail_down(chance, directory): ...

A kind that needs the simulated fabric is a generator with a third argument, `fabric`. It yields its Case, and then
undoes the fault, because the next case gets the same fabric.
"""
import inspect
import random
import tempfile
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Callable

from lab import BIN, Fabric, execute, words


@dataclass
class Case:
    options: str
    check: str = None  # that must find the fault; none for a healthy one. Its kind fills it in
    place: str = None  # a name at the finding's place; none if it must have no place
    port: int = None  # of the end with that name
    others: tuple = ()  # a name for each further place. The places may come in any order
    first_end: bool = False  # the finding must blame that end of the cable
    also: tuple = ()  # checks that may report the same fault
    note: bool = False  # the finding must be a note
    complete: bool = True  # false if the fault keeps ibdoctor from reading something
    environment: dict = None
    launcher: str = ""  # a command in /usr/bin that starts ibdoctor
    directory: Path = None  # for its files, and the caller's
    fabric: Fabric = None

    def run(self, options=""):
        """`ibdoctor --json` on this case, with further options."""
        command = f"ibdoctor --json {self.options} {options}"
        folder = BIN
        if self.launcher:
            command, folder = [*words(self.launcher), *words(f"{BIN}/{command}")], Path("/usr/bin")

        if self.fabric:
            return self.fabric.ours(command, folder, **(self.environment or {}))
        return execute(command, folder, env=self.environment)


@dataclass
class Kind:
    name: str
    check: str
    make: Callable

    @property
    def is_live(self):
        return inspect.isgeneratorfunction(self.make)

    @contextmanager
    def planted(self, seed, fabric=None):
        """A case of this kind. It depends on the name and the seed alone, so a new kind changes no other."""
        chance = random.Random(f"{self.name} {seed}")
        with tempfile.TemporaryDirectory() as scratch:
            directory = Path(scratch)
            if self.is_live:
                planting = contextmanager(self.make)(chance, directory, fabric)
            else:
                planting, fabric = nullcontext(self.make(chance, directory)), None

            with planting as case:
                yield replace(case, check=self.check, directory=directory, fabric=fabric)


ALL_KINDS = []


def plants(check, name=None):
    """Registers a kind of case whose fault `check` must find."""

    def register(make):
        kind = Kind(name or make.__name__, check, make)
        assert kind.name not in [each.name for each in ALL_KINDS], f"two kinds are called {kind.name}"
        ALL_KINDS.append(kind)
        return make

    return register


def healthy(times=1):
    """Registers a kind of case that must raise no alarm, to be played this often in each round."""

    def register(make):
        for number in range(times):
            plants(None, f"{make.__name__} {number + 1}")(make)
        return make

    return register
