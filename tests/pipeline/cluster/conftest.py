"""One scheduler and two worker processes on loopback. The oracle is the same call on threads."""

import logging
import os
from importlib import import_module

import pytest
from distributed import Client, LocalCluster

SMALL = {
    ("text.lines", "SPAN_BYTES"): 4096,
    ("text.byte_ranges", "SPAN_BYTES"): 4096,
    ("shares", "SPAN_BYTES"): 4096,
    ("shares", "_FEWEST_SPANS"): 5,
    ("formats.text_table", "_BYTES_PER_COLUMN"): 1,
    ("formats.columnar", "CHUNK_ROWS"): 1000,
}


@pytest.fixture(scope="package")
def cluster():
    before = dict(os.environ)
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    ) as started:
        yield started
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture(scope="package")
def client(cluster):
    with Client(cluster, set_as_default=False) as connected:
        yield connected


@pytest.fixture
def small_spans(client):
    """A file of 65 kB then has three ranges, as one of 80 MB does."""

    def set_sizes(sizes):
        for (module, name), size in sizes.items():
            setattr(import_module(f"mlfit.reading.{module}"), name, size)

    usual = {key: getattr(import_module(f"mlfit.reading.{key[0]}"), key[1]) for key in SMALL}
    set_sizes(SMALL)
    client.run(set_sizes, SMALL)
    yield
    set_sizes(usual)
    client.run(set_sizes, usual)


def alike(found, wanted, within, path="document"):
    if isinstance(wanted, dict):
        assert list(found) == list(wanted), path
        # The rest of a state may be laid out otherwise, and mean the same.
        for key in wanted.keys() & {"low", "high"} if path.endswith(".state") else wanted:
            alike(found[key], wanted[key], within, f"{path}.{key}")
    elif isinstance(wanted, list):
        assert len(found) == len(wanted), (path, found, wanted)
        for at, pair in enumerate(zip(found, wanted, strict=True)):
            alike(*pair, within, f"{path}[{at}]")
    elif isinstance(wanted, float):
        assert found == pytest.approx(wanted, rel=within, abs=within / 100), path
    else:
        assert found == wanted, path


@pytest.fixture
def as_on_one_machine(cli, cluster, folder):
    def compared(line, within=1e-10):
        here, there = (
            cli(f"{line} -f json {where}") for where in ("", f"--dask {cluster.scheduler_address}")
        )
        assert (there.status, there.err) == (here.status, here.err)
        if here.out:
            alike(there.document, here.document, within)
        return there

    return compared
