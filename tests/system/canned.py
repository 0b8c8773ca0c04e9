"""Runs our tools and the stock ones against the firmware `canned`, and compares what they send and print."""
import random
from dataclasses import dataclass

from lab import Fabric


def noise(size, seed=0):
    """Bytes without a 0 among them, so that a field read from the wrong place shows."""
    generator = random.Random(seed)
    return bytes(generator.randrange(1, 256) for _ in range(size))


@dataclass
class Agent:
    fabric: Fabric
    mad_class: int
    offset: int
    answers: dict
    silent_sets: bool = False
    others_as_usual: bool = False

    def run(self, runner, command):
        """The run, and the LID, SL and bytes of each request of this class."""
        log = self.fabric.directory / "requests"
        log.write_text("")
        settings = {name: value for name, value in vars(self).items() if name != "fabric"}
        with self.fabric.firmware("canned", log=str(log), **settings):
            run = runner(command)
        lines = map(str.split, log.read_text().splitlines())
        return run, [(int(lid), int(sl), bytes.fromhex(mad)) for lid, sl, mad in lines]

    def ours(self, command):
        return self.run(self.fabric.ours, command)

    def stock(self, command):
        return self.run(self.fabric.stock, command)

    def same_as_stock(self, command, blur=lambda text: text, compared=256):
        """Both succeed, print the same, and send requests that agree in their first `compared` bytes."""
        (ours, our_requests), (stock, stock_requests) = self.ours(command), self.stock(command)
        assert (ours.status, ours.err) == (stock.status, stock.err) == (0, "")
        sent = [[(lid, sl, mad[:compared]) for lid, sl, mad in each] for each in (our_requests, stock_requests)]
        assert our_requests and sent[0] == sent[1]
        assert blur(ours.out) == blur(stock.out)
        return ours

    def refuses(self, command, words, status=255):
        """It fails with those words, and sends no MAD of any class."""
        run, _ = self.ours(command)
        assert (run.status, run.out) == (status, "") and words in run.err
        assert [run.wire[kind] for kind in ("smp", "sa", "other")] == [0, 0, 0]
        return run
