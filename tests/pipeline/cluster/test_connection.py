"""Joining a cluster, losing parts of it, and leaving."""

import os
import signal
import socket
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import dask
import numpy as np
import pytest

import mlfit
from mlfit.pipeline.cluster import connection, kept_rows
from mlfit.pipeline.run_settings import Settings
from mlfit.tasks.fit import fit


@pytest.fixture
def files(folder):
    random = np.random.default_rng(4)
    for at in range(3):
        np.savetxt(f"{at}.csv", random.weibull(2, 300), header="x", comments="")
    return [f"{at}.csv" for at in range(3)]


def until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_python_takes_a_client_and_leaves_it_open(client, files):
    assert mlfit.fit(files, dask=client).get("mean") == pytest.approx(mlfit.fit(files).get("mean"))
    assert client.submit(abs, -1).result() == 1


@pytest.mark.parametrize(
    "options", ["-n 3,5 --trials 40000", "-m weibull -n 9 --trials 30", "-n 3 --trials 9 --each"]
)
def test_a_simulation_is_the_same_to_the_last_digit(cli, cluster, options):
    line = f"simulate --seed 1 {options} -f csv"
    assert cli(f"{line} --dask {cluster.scheduler_address}") == cli(line)


def test_ctrl_c_cancels_the_work(cluster, client, files):
    def interrupt(done, noun, share):
        assert (done, noun, share) == (300, "rows", pytest.approx(1 / 3, abs=0.01))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as kept:  # whose frames still have the futures
        fit(Settings(progress=interrupt), files, model="weibull", dask=client)
    until(lambda: not cluster.scheduler.tasks)
    assert kept.traceback


def test_leaving_with_a_step_forgotten_spares_the_callers_own_work(cluster, client):
    own = client.submit(abs, -7)
    with connection.Cluster(client, 0) as joined:
        first = joined.submit(joined.packed(float), 1)
        between = joined.submit(joined.packed(abs), first)
        last, forgotten = joined.submit(joined.packed(abs), between), between.key
        assert joined.result(last) == 1
        del between
        until(lambda: not cluster.scheduler.tasks[forgotten].who_wants)
    until(lambda: not any(key.startswith("mlfit") for key in list(cluster.scheduler.tasks)))
    assert own.result() == 7 and own.key in cluster.scheduler.tasks


def test_what_cannot_be_shared_out(cli, cluster, folder):
    os.mkfifo("pipe")
    for name, says in [("", "standard input"), ("pipe", "a pipe")]:
        ran = cli(f"fit {name} --dask {cluster.scheduler_address}", "1\n2\n")
        assert ran.status == 2 and says in ran.err
    with pytest.raises(mlfit.MlfitError, match="table in memory"):
        mlfit.fit(np.arange(5), dask=cluster.scheduler_address)


def test_a_scheduler_that_does_not_answer(cli, files, monkeypatch):
    monkeypatch.setattr(connection, "_SECONDS_TO_ANSWER", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        ran = cli(f"fit 0.csv --dask 127.0.0.1:{silent.getsockname()[1]}")
    assert ran.status == 3 and "no scheduler answered" in ran.err


def test_the_extra_is_named(cli, files, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    ran = cli("fit 0.csv --dask local")
    assert ran.status == 2 and "mlfit[dask]: pip install '.[dask]'" in ran.err


def test_a_worker_with_another_version(cli, cluster, files, monkeypatch):
    monkeypatch.setattr(connection, "_RUN", connection._runner("99"))
    ran = cli(f"fit 0.csv --dask {cluster.scheduler_address}")
    assert ran.status == 3 and f"a worker has mlfit {mlfit.__version__}" in ran.err


def test_a_worker_with_another_python(cli, cluster, files, monkeypatch):
    monkeypatch.setattr(connection, "sys", SimpleNamespace(version_info=(3, 99, 0)))
    ran = cli(f"fit 0.csv --dask {cluster.scheduler_address}")
    assert ran.status == 3 and f"a worker has Python 3.{sys.version_info.minor};" in ran.err


@pytest.mark.skipif(not os.path.exists("/proc/self/cwd"), reason="needs /proc")
@pytest.mark.parametrize("copy", ["1\n3\n", "1\n5\n", "1\n", "1\n3\n5\n", "1\n\0\n"])
def test_a_worker_s_copy_must_be_the_same(cli, cluster, client, folder, copy):
    os.mkdir("theirs")
    Path("a.csv").write_text("x\n1\n3\n")
    Path("theirs/a.csv").write_text(f"x\n{copy}")
    client.run(os.chdir, folder / "theirs")
    ran = cli(f"fit /proc/self/cwd/a.csv --get mean --dask {cluster.scheduler_address}")
    client.run(os.chdir, folder)
    if copy == "1\n3\n":
        assert ran.values == [2]
    else:
        assert ran.status == 3 and "a worker has a different copy" in ran.err


def test_a_worker_that_cannot_see_the_file(cli, cluster, files, monkeypatch):
    ahead = connection.Cluster.ahead
    monkeypatch.setattr(
        connection.Cluster, "ahead", lambda *call: Path("1.csv").unlink() or ahead(*call)
    )
    ran = cli(f"fit 0.csv 1.csv --dask {cluster.scheduler_address}")
    assert ran.status == 3 and "1.csv: a worker cannot see this file" in ran.err


def test_a_script_starts_its_own_cluster_in_silence(shell, files):
    Path("script.py").write_text(
        "import mlfit\nprint(mlfit.fit('*.csv', dask='local', jobs=1).get('n'))"
    )
    ran = shell(f"{sys.executable} script.py")
    assert (ran.status, ran.out, ran.err) == (0, "900\n", "")


def test_neither_a_lost_worker_nor_their_number_changes_a_digit(
    cli, cluster, client, files, monkeypatch
):
    monkeypatch.setattr(kept_rows, "_FEWEST_ROWS_IN_BIN", 100)
    line = f"fit *.csv -m weibull --interval wald -f json --dask {cluster.scheduler_address}"
    whole, results, steps = cli(line), connection.Cluster.results, []

    def killing(self, futures):
        steps.extend([None] * (len(futures) > 1))
        if len(steps) == 4 and futures[1:]:  # in mid-search, the one with the most shards
            held = client.has_what()
            os.kill(client.run(os.getpid)[max(held, key=lambda at: len(held[at]))], signal.SIGKILL)
        return results(self, futures)

    with monkeypatch.context() as patch:
        patch.setattr(connection.Cluster, "results", killing)
        assert cli(line) == whole and len(steps) > 4
    client.wait_for_workers(2)
    with dask.annotate(workers=[min(client.nthreads())]):
        assert cli(line) == whole
    assert whole.status == 0
