"""Default intervals on data that belie the model, and on data that do not."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import signal, stats

import mlfit
from mlfit.core.data.block import Block, Segments
from mlfit.core.summaries.excerpt import PLACE, Excerpt

pytestmark = pytest.mark.usefixtures("folder")


@pytest.fixture
def random():
    return np.random.default_rng(23)


def series(random, shape, rho):
    return signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], random.normal(size=shape))


def write(path="t.csv", **columns):
    """Arrays of (datasets, rows) get a column `g`."""
    arrays = np.broadcast_arrays(*columns.values())
    rows = {name: each.ravel() for name, each in zip(columns, arrays, strict=True)}
    groups = {"g": np.indices(arrays[0].shape)[0].ravel()} if arrays[0].ndim > 1 else {}
    pl.DataFrame(rows | groups).write_csv(path)
    return path


def ends(cli, line, name):
    paths = " ".join(f"--get '{name}.{field}'" for field in ("lower", "upper", "widening"))
    return np.array(cli(f"{line} {paths}").values, float).reshape(-1, 3).T


TIME = np.arange(100)[None]
BELIED = {
    "counts": (
        "fit -c y -m poisson",
        "rate",
        28,
        lambda r: {"y": r.poisson(r.gamma(10, 2.8, (400, 50)))},
    ),
    "shares": (
        "regress -y y -x x -m binomial --fix trials=40",
        "coef[x]",
        0,
        lambda r: {"y": r.binomial(40, r.beta(3, 6, (400, 30))), "x": TIME[:, :30]},
    ),
    "tails": ("fit -c y", "variance", 2, lambda r: {"y": r.laplace(size=(400, 300))}),
    "tails of two": (
        "fit -c y,x -m multivariate",
        "covariance[y,y]",
        2,
        lambda r: {name: r.laplace(size=(400, 300)) for name in "xy"},
    ),
    "ones": ("fit -c y", "mean", 0.02, lambda r: {"y": r.binomial(1, 0.02, (400, 40))}),
    "a series": ("fit -c y", "mean", 0, lambda r: {"y": series(r, (400, 100), 0.6)}),
    "a series of lifetimes": (
        "fit -c y -m weibull",
        "scale",
        1,
        lambda r: {"y": stats.weibull_min(2).ppf(stats.norm.cdf(series(r, (400, 300), 0.6)))},
    ),
    "a series of amounts": (
        "fit -c y -m gamma",
        "scale",
        1,
        lambda r: {"y": stats.gamma(3).ppf(stats.norm.cdf(series(r, (400, 200), 0.7)))},
    ),
    "a trend": (
        "regress -y y -x x",
        "coef[x]",
        0,
        lambda r: {"y": series(r, (400, 100), 0.6), "x": TIME},
    ),
    "a curve": (
        "regress -y y -x x -m lognormal",
        "coef[x]",
        0,
        lambda r: {"y": np.exp(series(r, (200, 100), 0.6)), "x": TIME},
    ),
    "unequal noise": (
        "regress -y y -x x",
        "coef[x]",
        0,
        lambda r: {"y": r.normal(size=(400, 100)) * (1 + 4 * (TIME < 15)), "x": 1 * (TIME < 15)},
    ),
}


@pytest.mark.parametrize("case", BELIED)
def test_the_default_covers_where_the_model_s_own_does_not(cli, random, case):
    line, name, truth, draw = BELIED[case]
    line = f"{line} {write(**draw(random))} -g g"
    (lower, upper, growth), own = ends(cli, line, name), ends(cli, f"{line} --interval model", name)
    assert np.mean((lower <= truth) & (truth <= upper)) > 0.915
    assert np.mean((own[0] <= truth) & (truth <= own[1])) < 0.85
    assert (own[2] == 1).all()
    assert not ((growth > 1) & (growth < 1.1)).any()
    if case != "ones":
        assert growth == approx((upper - lower) / (own[1] - own[0]), rel=0.05)


@pytest.mark.parametrize("n", [12, 200])
@pytest.mark.parametrize(
    ("line", "draw"),
    [
        ("fit -c y", lambda r, shape: r.normal(size=shape)),
        ("fit -c y -m poisson", lambda r, shape: r.poisson(0.2, shape)),
        ("regress -y y -x x,z", lambda r, shape: r.normal(size=shape)),
        ("regress -y y -x x -m poisson", lambda r, shape: r.poisson(3, shape)),
        ("regress -y y -x x -m gamma", lambda r, shape: r.gamma(0.7, 1, shape)),
    ],
)
def test_a_true_model_is_seldom_widened(cli, random, line, draw, n):
    shape = 400, n
    write(y=draw(random, shape), x=random.lognormal(0, 0.7, shape), z=np.arange(n)[None])
    names = cli(f"{line} t.csv --where g=0 -f json").result["parameters"]
    asked = " ".join(f"--get '{each}.widening'" for each in names)  # which spares the corrections
    widened = (np.reshape(cli(f"{line} t.csv -g g {asked}").values, (400, -1)) != 1).any(axis=1)
    assert np.mean(widened) < 0.065


def test_overdispersed_counts_get_the_quasi_poisson_s_answer(cli, random):
    x = random.normal(size=80)
    y = random.poisson(random.gamma(8, np.exp(0.1 * x) * 5))
    ran = cli(f"regress {write(x=x, y=y)} -y y -m poisson -f json")
    oracle = sm.GLM(y, sm.add_constant(x), sm.families.Poisson()).fit(scale="X2", use_t=True)
    slope = ran.result["parameters"]["coef[x]"]
    assert [slope["lower"], slope["upper"]] == approx(oracle.conf_int()[1], abs=0.002)
    assert slope["p_value"] == approx(oracle.pvalues[1], rel=0.1)
    assert slope["std_error"] == approx(oracle.bse[1] / oracle.scale**0.5, rel=1e-4)
    assert ran.err.count("note:") == 1
    assert "-m negative-binomial" in ran.err


def test_ones_and_zeros_get_wilson_s_interval(cli):
    for hits in (0, 1):
        found = cli("fit --get mean.lower --get mean.upper", "1\n" * hits + "0\n" * 30).values
        assert found == approx(stats.binomtest(hits, hits + 30).proportion_ci(method="wilson"))


def test_the_table_marks_it_and_the_note_has_the_model_s_own(cli):
    ran = cli("fit samples/morley.csv -c Speed")
    assert "\N{MULTIPLICATION SIGN} 2.08" in ran.out
    assert "836.723 to 868.077" in ran.err
    assert cli("fit samples/morley.csv -c Speed --strict").status == 0


def test_what_is_derived_is_widened_too(cli):
    line = "fit samples/morley.csv -c Speed --derive twice=2*mean --derive top=mean+sqrt(variance)"
    assert ends(cli, line, "twice") == approx(ends(cli, line, "mean") * [[2], [2], [1]])
    assert 1.5 < ends(cli, line, "top")[2, 0] < ends(cli, line, "mean")[2, 0]


def test_sorted_values_are_no_series(cli, random):
    y, label = np.sort(random.normal(size=(3, 60))).ravel(), np.repeat(list("abc"), 60)
    for line in ("fit -c y --where x=a", "fit -c y --where x=a -m logistic", "regress -y y"):
        for rows in (slice(None), slice(None, None, -1)):
            assert "correlated" not in cli(f"{line} {write(x=label[rows], y=y[rows])}").err


def test_merged_shards_keep_the_widest_factor(cli, random):
    shards = [series(random, 200, 0.7), random.normal(size=200)]
    for line, name in ("fit -c y", "mean"), ("regress -y y -x x", "intercept"):
        own = [
            ends(cli, f"{line} {write(y=y, x=random.normal(size=200))} --save {at}.json", name)[
                2, 0
            ]
            for at, y in enumerate(shards)
        ]
        assert own[0] > 2 > own[1] == 1
        assert ends(cli, "merge 1.json 0.json", name)[2, 0] == approx(own[0], rel=0.02)


@pytest.mark.parametrize("cuts", [[], [1, 77_777], range(4_001, 200_000, 4_001)])
def test_an_excerpt_is_bounded_and_the_same_however_the_rows_came(cuts):
    def excerpt(pieces):
        parts = [Excerpt.of(Block.single((each,)), None, True) for each in pieces]
        for later in parts[1:]:
            parts[0] = parts[0].merge(later)
            assert sum(len(rows) for _, rows in parts[0].held.pieces) < 25_000
        return parts[0].rows

    values = np.arange(200_000.0)
    rows = excerpt(np.split(values, list(cuts)))
    assert np.array_equal(rows.x[0], excerpt([values]).x[0])
    assert np.array_equal(rows.x[0], rows.context[PLACE])
    assert np.histogram(rows.x[0], 4)[0] == approx(2048, rel=0.1)
    assert len(Excerpt.of(Block(Segments(np.zeros(2, int)), (values[:0],)), None, True).rows) == 0


def test_many_rows_are_judged_from_their_excerpt(random):
    x = np.linspace(0, 1, 200_000)
    rows = pd.DataFrame({"x": x, "y": series(random, len(x), 0.8)})
    assert mlfit.regress(rows, target="y").get("coef[x].widening") == approx(3, rel=0.1)


def test_predictions_follow_noise_that_grows(cli, random):
    x = random.uniform(1, 10, 500)
    cli(f"regress {write(x=x, y=x * random.normal(size=500))} -y y --save m.json")
    (row,) = cli("predict m.json", "x\n10\n").rows
    assert float(row["upper"]) - float(row["lower"]) == approx(2 * 1.96 * 10, rel=0.15)


def test_predictions_and_the_nested_test_allow_for_dispersion(cli, random):
    x, y = random.normal(size=300), random.poisson(random.gamma(10, 4, 300))
    cli(f"regress {write(x=x, y=y)} -y y -m poisson --save large.json")
    cli("fit t.csv -c y -m poisson --save small.json")
    (row,) = cli("predict large.json", "x\n0\n").rows
    assert [float(row["lower"]), float(row["upper"])] == approx(
        stats.nbinom(10, 0.2).interval(0.95), rel=0.12
    )
    (wanted,) = cli("show large.json --get coef[x].p_value").values
    assert [
        each for each in cli("compare small.json large.json --get lr_p_value").values if each
    ] == approx([wanted], rel=1e-4)


@pytest.mark.parametrize(
    ("family", "draw"),
    [
        ("gaussian", lambda r: series(r, (300, 100), 0.6)),
        ("poisson", lambda r: r.poisson(r.gamma(10, 2.8, (300, 100)))),
        ("logistic", lambda r: series(r, (100, 100), 0.6)),
    ],
)
def test_check_allows_for_the_same_causes(cli, random, family, draw):
    cli(f"fit {write(y=draw(random))} -c y -g g -m {family} --save m.json")
    results = cli(f"check m.json {write(y=draw(random))} -f json").results
    p_values = np.array([[p["p_value"] for p in each["parameters"].values()] for each in results])
    assert np.mean(p_values < 0.05) < 0.08


def test_a_change_within_the_new_rows_does_not_hide_itself(cli, random):
    cli(f"fit {write(y=random.normal(size=200))} --save m.json")
    new = write(y=random.normal(size=200) + 1.5 * (np.arange(200) >= 100))
    assert cli(f"check m.json {new} --only mean --get mean.p_value").out.startswith(
        tuple("123456789")
    )
    assert cli(f"check m.json {new} --only mean").status == 1
