"""ibwhy's time and memory for large logs of 4,000 ranks. It exits 1 if a target is missed."""
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from job_logs import Log, Rank
from lab import BIN

RANKS = [Rank(f"gpu{host:03}", f"mlx5_{rail}") for host in range(500) for rail in range(8)]
START = 1798000000


def block(failing_share):
    """About 20 MB of what a job writes with NCCL_DEBUG=INFO, with that share of lines about failures."""
    chance, log = random.Random(1), Log("2.29", "srun")
    for rank in RANKS:
        log.start(rank, START)

    for number in range(130000):
        rank = RANKS[number % len(RANKS)]
        peer, when = RANKS[(number + 8) % len(RANKS)], START + 100 + number / 1000
        if chance.random() < failing_share:
            log.fail(rank, peer, when, status=12 if number < len(RANKS) else 5)
        elif number % 2:
            route = f"Channel {number % 32:02}/0 : {rank.number}[3] -> {peer.number}[3] [send] via NET/IB/3/GDRDMA"
            log.write(rank, when, f"{rank.host}:4711:4800 [3] NCCL INFO {route}")
        else:
            figures = f"lm loss: {chance.random():.6E} | grad norm: {chance.random():.3f} | throughput: 412.5 TFLOP/s"
            log.write(rank, when, f"[2026-12-23 04:00:00] iteration {number}/500000 | {figures}")
    return log.text.encode()


def cost_of(path, copies):
    """The file is named several times, which reads as much as one that is so many times larger."""
    started = time.monotonic()
    command = ["/usr/bin/time", "-f", "%M", BIN / "ibwhy", "--offline", *[path] * copies]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "the peer did not answer" in done.stdout, done.stderr
    return time.monotonic() - started, int(done.stderr.split()[-1]) / 1024


def measure():
    costs = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "job.log")
        for share, copies in ((0.05, 1), (0.05, 10), (1, 1)):
            if copies == 1:
                text = block(share)
                with path.open("wb") as file:
                    while file.tell() < 1e9:
                        file.write(text)

            seconds, megabytes = costs[share, copies] = cost_of(path, copies)
            size = copies * path.stat().st_size / 1e9
            print(f"ibwhy, {size:.1f} GB with {share:.0%} of failures: {seconds:.1f} s, {megabytes:.0f} MB", flush=True)

    seconds, megabytes = costs[0.05, 1]
    return seconds < 5 and megabytes < 100 and costs[0.05, 10][1] <= megabytes + 1


if __name__ == "__main__":
    sys.exit(0 if measure() else 1)
