"""How often the 95% intervals hold the truth, as the manual's table. Arguments choose its rows."""

import json
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import mlfit
from mlfit.catalogue import UNIVARIATE
from mlfit.core.distributions.registry import family_named

SIZES, TRIALS = (10, 30, 300), 2_000
FEWER = {"student-t": 500, "gev": 500, "gpd": 500, "mixture": 300, "laplace": 1_000}
GIVEN = {"binomial": {"trials": 20.0}, "gpd": {"location": 0.0}}


class Study(NamedTuple):
    data: str
    draw: Callable  # from a generator and (trials, rows), to columns
    options: dict
    truth: dict
    trials: int = TRIALS


def of_family(name, is_censored=False):
    family = family_named(name)
    at = {each.name: each.default for each in family.parameters} | GIVEN.get(name, {})
    limit = family.quantile(np.array([2 / 3]), at)[0] if is_censored else np.inf

    def draw(random, shape):
        return {"y": np.minimum(family.draw(random, np.prod(shape), at).reshape(shape), limit)}

    options = {"model": name, "fix": GIVEN.get(name)}
    options |= {"censored": f"y>={float(limit)!r}"} if is_censored else {}
    truth = {key: at[key] for key in at if key not in GIVEN.get(name, {}) and "[2]" not in key}
    title = name + ", a third censored" * is_censored
    return Study(title, draw, options, truth, FEWER.get(name, TRIALS))


def places(shape):
    return np.broadcast_to(np.arange(shape[1]) / shape[1], shape)


def series(random, shape, rho=0.5):
    y = random.standard_normal(shape)
    for at in range(1, shape[1]):
        y[:, at] = rho * y[:, at - 1] + np.sqrt(1 - rho**2) * y[:, at]
    return {"y": y, "x": places(shape)}


def overdispersed(random, shape):
    return {"y": random.poisson(random.gamma(10, 2.8, shape)), "x": places(shape)}


def growing(random, shape):
    x = random.lognormal(0, 0.7, shape)
    return {"y": x * random.standard_normal(shape), "x": x}


def in_runs(random, shape, runs=10):
    run = (runs * places(shape)[0]).astype(int)
    y = random.standard_normal((shape[0], 10))[:, run] + random.standard_normal(shape)
    return {"y": y, "x": np.broadcast_to(1.0 * (run < 3), shape), "r": run + 0 * y}


def four_inputs(random, shape):
    return {"y": random.weibull(2, shape)} | {name: random.normal(size=shape) for name in "xabc"}


def studies():
    yield from map(of_family, UNIVARIATE)
    yield from (of_family(name, True) for name in ("lognormal", "weibull"))
    line, slope, counts = {"inputs": "x"}, {"coef[x]": 0}, {"model": "poisson"}
    weibull = {"inputs": "x,a,b,c", "model": "weibull"}
    yield Study("weibull on 4 inputs", four_inputs, weibull, slope | {"shape": 2}, 1_000)
    yield Study("counts that vary 3.8 times too much", overdispersed, counts, {"rate": 28})
    yield Study("the same, on an input", overdispersed, counts | line, slope)
    yield Study(
        "exponential, fitted as Gaussian",
        lambda r, s: {"y": r.exponential(1, s)},
        {},
        {"variance": 1},
    )
    yield Study(
        "ones at 5%, fitted as Gaussian",
        lambda r, s: {"y": r.binomial(1, 0.05, s)},
        {},
        {"mean": 0.05},
    )
    yield Study("autocorrelation of 0.5", series, {}, {"mean": 0})
    yield Study("the same, on time", series, line, slope)
    yield Study("noise in proportion to an input", growing, line, slope)
    yield Study("the same, `--interval robust`", growing, line | {"interval": "robust"}, slope)
    yield Study("3 treated runs of 10, `--run`", in_runs, line | {"run": "r"}, slope)
    shared = {"variance[r]": 1, "coef[x]": 0}
    yield Study(
        "3 treated runs of 5, `--random`", partial(in_runs, runs=5), line | {"random": "r"}, shared
    )
    yield Study(
        "autocorrelation of 0.5, `--serial`", series, {"serial": True}, {"mean": 0, "rho": 0.5}
    )


def measured(study, n, **more):
    """For each parameter, the share of intervals that cover, and of fits that gave none."""
    columns = study.draw(np.random.default_rng([1, n]), (study.trials, n))
    rows = pd.DataFrame({name: np.ravel(each) for name, each in columns.items()})
    rows["g"], options = np.arange(len(rows)) // n, study.options | more
    command, subject = (mlfit.regress, "target") if "inputs" in options else (mlfit.fit, "columns")
    with tempfile.TemporaryDirectory() as folder:
        command(rows, group_by="g", **{subject: "y"}, **options).save(
            path := Path(folder, "m.json")
        )
        found = json.loads(path.read_text())["results"]
    for name, true in study.truth.items():
        entries = [each["parameters"].get(name, {}) for each in found]
        lower, upper = (
            np.array([each.get(end) for each in entries], float) for end in ("lower", "upper")
        )
        given = ~(np.isnan(lower) & np.isnan(upper))
        absent = f" ({1 - given.mean():.0%})" * bool(given.mean() < 0.99)
        yield f"{100 * (~(lower > true) & ~(upper < true))[given].mean():.1f}{absent}"


def main():
    warnings.simplefilter("ignore")
    print("| Data | n = 10 | n = 30 | n = 300 | n = 300, `model` |")
    print("|---|--:|--:|--:|--:|")
    for study in studies():
        if not sys.argv[1:] or any(each in study.data for each in sys.argv[1:]):
            cells = [list(measured(study, n)) for n in SIZES]
            is_true = study.data.split(",")[0] in UNIVARIATE and "fitted" not in study.data
            is_true |= bool(study.options.keys() & {"random", "serial"})
            plain = {**study.options, "interval": "model", "run": None}
            cells.append(
                [""] * len(study.truth)
                if is_true
                else list(measured(study._replace(options=plain), SIZES[-1]))
            )
            names = ", ".join(f"`{name}`" for name in study.truth)
            row = [f"{study.data}: {names}", *(", ".join(filter(None, each)) for each in cells)]
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
