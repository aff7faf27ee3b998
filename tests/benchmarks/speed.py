"""Races mlfit against its peers, turn about, and prints ratios and peak memory as Markdown.

python tests/benchmarks/speed.py [SUITE...] [--rows N] [--repeats N] [--data FOLDER]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from races import SUITES

SHORT_SECONDS, LONG_SECONDS, ONCE_SECONDS = 0.6, 3.0, 8.0


def timed(command, folder):
    """Seconds, and the peak megabytes of the largest process."""
    # An installed package has its bytecode compiled, so a checkout must be allowed to keep its own.
    environment = {
        name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"
    }
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            ["bash", "-eo", "pipefail", "-c", command],
            cwd=folder,
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = status
        if status:
            errors.seek(0)
            sys.exit(f"{command}\n{errors.read().decode()}")
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def run(race, folder, repeats):
    """Each entrant's median seconds and peak megabytes. The quicker, the more turns it gets."""
    if race.setup:
        timed(race.setup, folder)
    present = {
        name: each
        for name, each in race.peers.items()
        if not subprocess.run(
            race.needs.get(name, "true"), shell=True, capture_output=True
        ).returncode
    }
    commands = {"mlfit": race.command, **present}
    runs = {name: [timed(command, folder)] for name, command in commands.items()}
    rounds = 4 * repeats if max(each[0][0] for each in runs.values()) < SHORT_SECONDS else repeats
    for turn in range(1, rounds):
        for name, command in commands.items():
            if runs[name][0][0] < (ONCE_SECONDS if turn < 3 else LONG_SECONDS):
                runs[name].append(timed(command, folder))
    return {
        name: (statistics.median(s for s, _ in each), max(m for _, m in each))
        for name, each in runs.items()
    }


def lines(race, measured):
    seconds, megabytes = measured.pop("mlfit")
    if not measured:
        yield f"| {race.job} | {seconds:.2f} | {megabytes:.0f} | | | | | |"
    for place, (peer, (peer_seconds, peer_megabytes)) in enumerate(measured.items()):
        ratio, aim, own = seconds / peer_seconds, "", ["", "", ""]
        if not place:
            own = [race.job, f"{seconds:.2f}", f"{megabytes:.0f}"]
            aims = [f"{race.most} ×"] * bool(race.most) + [f"{race.megabytes} MB"] * bool(
                race.megabytes
            )
            missed = ratio > (race.most or ratio) or megabytes > (race.megabytes or megabytes)
            aim = ", ".join(aims) + " (missed)" * missed
        yield (
            "| "
            + " | ".join(
                [*own, peer, f"{peer_seconds:.2f}", f"{peer_megabytes:.0f}", f"{ratio:.2f}", aim]
            )
            + " |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--data", type=Path, help="keep the datasets here between runs")
    parser.add_argument("-k", default="", help="only the jobs whose name holds this text")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.data or Path(scratch)) / str(options.rows)
        if not folder.exists():
            folder.mkdir(parents=True)
            maker = Path(__file__).with_name("datasets.py")
            subprocess.run([sys.executable, maker, folder, str(options.rows)], check=True)
        print(
            "| Job | Seconds | MB | Against | Seconds | MB | Ratio | Aim"
            " |\n|---|--:|--:|---|--:|--:|--:|---|"
        )
        for suite in options.suites or SUITES:
            for race in (each for each in SUITES[suite] if (folder / each.data).exists()):
                if options.k in race.job:
                    print(*lines(race, run(race, folder, options.repeats)), sep="\n", flush=True)


if __name__ == "__main__":
    main()
