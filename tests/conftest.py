"""Runs command lines in this process, which is a hundred times quicker than starting one."""

import csv
import gc
import io
import json
import os
import shlex
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from mlfit.cli.main import run

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


def pytest_collection_finish():
    """As the command does for itself. The collector took a tenth of the tests' time."""
    bytes(8 << 20)
    gc.freeze()
    gc.set_threshold(100_000)


@dataclass(frozen=True)
class Ran:
    status: int
    out: str
    err: str

    @property
    def document(self):
        return json.loads(self.out)

    @property
    def results(self):
        return self.document["results"]

    @property
    def result(self):
        (only,) = self.results
        return only

    @property
    def values(self):
        """What --get printed, with None for NA."""
        assert self.status == 0, self.err
        return [None if word == "NA" else float(word) for word in self.out.split()]

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out, newline="")))


def run_line(line, stdin=b""):
    """`line` is the arguments, as a shell would split them or as a list."""
    data = stdin.encode() if isinstance(stdin, str) else stdin
    streams = [io.TextIOWrapper(io.BytesIO(each), "utf-8") for each in (data, b"", b"")]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFIT_TRACEBACK", "1")
        patch.setenv("COLUMNS", "80")
        for name, stream in zip(("stdin", "stdout", "stderr"), streams, strict=True):
            patch.setattr(sys, name, stream)
        status = run(shlex.split(line) if isinstance(line, str) else [str(each) for each in line])
    for stream in streams[1:]:
        stream.flush()
    return Ran(status, *(stream.buffer.getvalue().decode() for stream in streams[1:]))


@pytest.fixture(scope="session")
def cli():
    return run_line


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working directory, with the project's samples linked into it."""
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def reference():
    """The public reference data that may stand beside the project."""
    path = ROOT.parent / "shared" / "reference"
    if not path.is_dir():
        pytest.skip("no reference data beside the project")
    return path


@pytest.fixture
def quiet_numpy():
    """Tasks silence numpy for the core; tests that call the core directly do it with this."""
    with np.errstate(all="ignore"):
        yield


@pytest.fixture(scope="session")
def shell():
    """Runs a script under bash, with the mlfit that is being tested first on the PATH."""

    def run_script(script, **variables):
        path = os.pathsep.join(
            [variables.pop("path", "bin"), sysconfig.get_path("scripts"), os.environ["PATH"]]
        )
        environment = {**os.environ, "PATH": path, "COLUMNS": "80", **variables}
        done = subprocess.run(
            ["bash", "-e", "-c", script],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=120,
        )
        return Ran(done.returncode, done.stdout.decode(), done.stderr.decode())

    return run_script


@pytest.fixture(scope="session")
def root():
    return ROOT
