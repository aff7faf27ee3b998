import json

import numpy as np
import pytest
from pytest import approx

pytestmark = pytest.mark.usefixtures("folder")

SHARES = [0.001, 0.1, 0.5, 0.99]
ASKED = " ".join(f"--get 'quantile[{each}]'" for each in SHARES)
DRAWS = {
    "wide": lambda r, n: np.exp(40 * r.random(n)),
    "signed": lambda r, n: r.standard_t(2, n) + 0.5,
    "sparse": lambda r, n: r.poisson(0.8, n) * 1e-7,
    "narrow": lambda r, n: r.normal(1e6, 1, n),
}


def save(cli, name, x, options="", **more):
    rows = np.column_stack([x, *more.values()]).tolist()
    text = ",".join(["x", *more]) + "\n" + "\n".join(",".join(map(repr, each)) for each in rows)
    ran = cli(f"fit -c x --quantiles 0.99 --save {name}.json -q {options}", text)
    assert ran.status == 0, ran.err
    return text


@pytest.mark.parametrize("kind", DRAWS)
def test_merges_of_merges_stay_near_the_rows_own(cli, folder, random, kind):
    parts = [DRAWS[kind](random, n) for n in (30_000, 500, 3)]
    for name, x in zip("abc", parts, strict=True):
        save(cli, name, x)
    cli("merge a.json b.json --save ab.json")
    assert (folder / "ab.json").stat().st_size < 40_000
    wanted = np.quantile(np.concatenate(parts), SHARES)
    near = approx(wanted, abs=0.1) if kind == "narrow" else approx(wanted, rel=0.005, abs=0)
    assert cli(f"merge c.json ab.json {ASKED}").values == near


@pytest.mark.parametrize("weights", ["counts", "precisions"])
def test_groups_weights_and_intervals_are_as_in_one_fit(cli, random, weights):
    texts = []
    for at, name in enumerate("ab"):
        w = random.integers(1, 4, 4000) if weights == "counts" else random.random(4000) * 9**at
        x, g = random.lognormal(at, 1, 4000), random.integers(at, at + 2, 4000)
        texts.append(save(cli, name, x, "-w w -g g", w=w, g=g))
    paths = "--get 'quantile[0.9]' --get 'quantile[0.9].lower' --get 'quantile[0.9].upper'"
    whole = cli(f"fit -c x -w w -g g {paths}", texts[0] + texts[1].removeprefix("x,w,g")).values
    merged = cli(f"merge a.json b.json {paths}").values
    assert merged[::3] == approx(whole[::3], rel=0.005)
    assert merged == approx(whole, rel=0.01)
    assert all(np.less_equal(merged[1::3], whole[1::3]))
    assert all(np.greater_equal(merged[2::3], whole[2::3]))


def test_a_shard_with_no_sketch_leaves_them_null(cli, root, random):
    old = root / "tests/fixtures/format-1/gaussian.json"
    ran = cli(["merge", old, old, "--get", "quantile[0.5]"])
    assert set(ran.values) == {None}
    assert "no sketch" in ran.err
    save(cli, "a", [1.0, 2.0, 4.0])
    cli("fit -c x --save b.json", "x\n1\n5\n")
    assert cli("merge a.json b.json --get 'quantile[0.99]' --get n").values == [None, 5]
    save(cli, "c", 10 ** random.uniform(-70, 70, 100_000))
    assert cli("merge a.json c.json --get 'quantile[0.99]'").values == [None]


def test_only_a_model_that_merges_holds_one(cli, folder):
    save(cli, "a", [1.0, 2.0, 4.0], "-m weibull")
    assert "sketch" not in json.loads((folder / "a.json").read_text())["results"][0]["state"]


@pytest.mark.parametrize("command", ["fit", "compare -m gamma"])
def test_a_path_asks_for_its_own_quantile(cli, command):
    text = "\n".join(map(str, range(1, 102)))
    assert cli(f"{command} --get 'quantile[.9]' --get 'quantile[0.5]'", text).values == [91, 51]
    assert cli(f"{command} --quantiles 0.5 --require 'quantile[0.9]<90'", text).status == 1
    assert cli(f"{command} --get 'quantile[90]'", text).status == 2
