"""Races two Dask workers against one, two threads and dask.dataframe, and prices a task.

python tests/benchmarks/cluster.py [--rows N] [--repeats N] [--data FOLDER]

The scheduler and the workers are started as a user starts them, on loopback, before the timing.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from races import THREE, python
from speed import timed

LOOPBACK = "127.0.0.1"
SMALL_FILES = 200
# Apart, as a child's peak memory starts from its parent's.
MAKE = """
import sys, numpy as np
from datasets import table
rows, random = int(sys.argv[1]), np.random.default_rng(0)
with open("part.csv", "wb") as file:
    for done in range(0, rows, 2_000_000):
        some = table(random, min(2_000_000, rows - done))
        some.write_csv(file, include_header=not done, float_scientific=False)
for at in range(int(sys.argv[2])):
    table(random, 100).write_csv(f"small/{at}.csv")
"""
DATAFRAME = (
    "import dask, dask.dataframe as dd, os; from distributed import Client;"
    " c = Client({!r}); d = dd.read_csv(os.path.abspath('clean.csv'), usecols=['a', 'b', 'c']);"
    " print(dask.compute(d.mean(), d.var()))"
)


def make_data(folder, rows):
    if not (folder / "clean.csv").exists():
        (folder / "small").mkdir(parents=True, exist_ok=True)
        environment = {**os.environ, "PYTHONPATH": str(Path(__file__).resolve().parent)}
        command = [sys.executable, "-c", MAKE, str(rows), str(SMALL_FILES)]
        subprocess.run(command, cwd=folder, env=environment, check=True)
        (folder / "part.csv").rename(folder / "clean.csv")


class Running(ExitStack):
    """A scheduler, and workers of one thread each."""

    def __init__(self, workers):
        super().__init__()
        self._file = Path(self.enter_context(tempfile.TemporaryDirectory())) / "scheduler.json"
        self._scheduler = self._start("scheduler", "--port", "0")
        self._workers = [self._start("worker", "--nthreads", "1") for _ in range(workers)]
        wait = (
            f"from distributed import Client; c = Client(scheduler_file={str(self._file)!r});"
            f" c.wait_for_workers({workers}, 120); print(c.scheduler.address)"
        )
        self.address = subprocess.check_output([sys.executable, "-c", wait], text=True).strip()

    def _start(self, role, *options):
        shared = ["--host", LOOPBACK, "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", role, *shared, "--scheduler-file", self._file, *options],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.callback(process.wait)
        self.callback(process.terminate)
        return process

    def spent(self):
        """CPU seconds so far: of the clients that have ended, the scheduler and the workers."""
        import psutil

        def of(processes):
            tops = [psutil.Process(each.pid) for each in processes]
            every = (each for top in tops for each in (top, *top.children(recursive=True)))
            return sum(sum(each.cpu_times()[:2]) for each in every)

        return sum(os.times()[2:4]), of([self._scheduler]), of(self._workers)

    def measure(self, command, folder):
        """Seconds, the client's peak megabytes, and the three kinds of CPU seconds."""
        before = self.spent()
        found = timed(command, folder)
        return *found, *(after - each for after, each in zip(self.spent(), before, strict=True))


def medians(runs):
    return [statistics.median(each) for each in zip(*runs, strict=True)]


def race(folder, repeats, one, two):
    entrants = {
        "Two workers": (two, f"{THREE} clean.csv --dask {two.address}"),
        "One worker": (one, f"{THREE} clean.csv --dask {one.address}"),
        "Two threads": (two, f"{THREE} clean.csv -j 2"),
        "`dask.dataframe`, two workers": (two, python(DATAFRAME.format(two.address))),
    }
    runs = {name: [] for name in entrants}
    for turn in range(repeats):
        for name, (cluster, command) in entrants.items():
            if not turn or "dataframe" not in name:  # which is too slow to need repeats
                runs[name].append(cluster.measure(command, folder))
    found = {name: medians(each) for name, each in runs.items()}
    print("| Run | Seconds | Client's MB | CPU: client | scheduler | workers |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, (seconds, megabytes, *cpu) in found.items():
        print(f"| {name} | {seconds:.2f} | {megabytes:.0f} |", *(f"{each:.2f} |" for each in cpu))
    own = found["Two workers"]
    aims = [
        ("Against two threads", own[0] / found["Two threads"][0], 1.5),
        ("Against one worker", own[0] / found["One worker"][0], 0.6),
        ("The client's MB", max(each[1] for each in runs["Two workers"]), 250),
    ]
    print()
    for name, value, most in aims:
        print(f"- {name}: {value:.2f}, aim {most}{' (missed)' * (value > most)}")


def price(folder, repeats, cluster):
    """Many tiny files against one, so that the start-up cancels."""
    many, few = (
        medians(
            cluster.measure(f"{THREE} {files} --dask {cluster.address}", folder)
            for _ in range(repeats)
        )[2:]
        for files in ("small", "small/0.csv")
    )
    costs = (1000 * (a - b) / (SMALL_FILES - 1) for a, b in zip(many, few, strict=True))
    print("- CPU ms for a task: client {:.1f}, scheduler {:.1f}, worker {:.1f}".format(*costs))
    print(f"- CPU seconds for the client to start: {few[0]:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=80_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--data", type=Path, help="keep the data here between runs")
    options, started = parser.parse_args(), time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.data or Path(scratch)) / f"cluster{options.rows}"
        make_data(folder, options.rows)
        print(f"{options.rows:,} rows, {(folder / 'clean.csv').stat().st_size / 1e6:,.0f} MB\n")
        with Running(1) as one, Running(2) as two:
            for cluster in one, two:  # the workers' imports
                timed(f"{THREE} small --dask {cluster.address}", folder)
            race(folder, options.repeats, one, two)
            price(folder, options.repeats, two)
    print(f"- All of this took {time.perf_counter() - started:.0f} seconds")


if __name__ == "__main__":
    main()
