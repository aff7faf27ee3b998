"""Seeded benchmark files: `datasets.py FOLDER ROWS`. Runs apart, to keep the runner small."""

import gzip
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl


def labels(random, count, rows, stem="site"):
    return pl.Series([f"{stem}{each:02}" for each in range(count)]).gather(
        random.integers(0, count, rows)
    )


def table(random, rows):
    """Three decimal columns and one of 20 labels. `a` depends on the other three."""
    b, c, g = random.normal(0, 1, rows), random.lognormal(0, 1, rows), labels(random, 20, rows)
    a = 100 + 3 * b + c + g.str.slice(4).cast(int).to_numpy() + random.normal(0, 15, rows)
    return pl.DataFrame({"a": a.round(6), "b": b.round(6), "c": c.round(6), "g": g})


def write_all(folder, rows):
    random = np.random.default_rng(0)
    clean = table(random, rows)
    clean.write_csv(folder / "clean.csv", float_scientific=False)
    clean.head(100).write_csv(folder / "small.csv")
    clean.head(rows // 10).write_csv(folder / "tenth.csv")
    clean.write_csv(
        folder / "semicolons.csv", separator=";", decimal_comma=True, float_scientific=False
    )
    gaps = [
        pl.when(pl.Series(random.random(rows) >= 0.01)).then(name).alias(name) for name in "abc"
    ]
    clean.with_columns(gaps).write_csv(folder / "gaps.csv", float_scientific=False)
    write_awkward(folder, clean)
    pl.DataFrame({"x": random.beta(2, 5, rows // 10).round(9)}).write_csv(folder / "shares.csv")
    for count in 1_000, 5_000, 10_000, 100_000, 1_000_000:
        some = clean.head(rows // 5)
        some.select("a", g=labels(random, count, len(some))).write_csv(
            folder / f"labels{count}.csv"
        )
    for count in 200, 2_000, 20_000:
        pl.DataFrame(random.normal(size=(1_000, count)).round(3)).write_csv(
            folder / f"columns{count}.csv"
        )
    write_many_results(folder, random, clean.head(rows // 10))
    write_dependent(folder, rows // 10)
    names = np.repeat([f"benchmark{each}" for each in range(5_000)], 30)
    for side in "old", "new":
        seconds = random.lognormal(-4, 0.1, len(names)).round(7)
        pl.DataFrame({"benchmark": names, "seconds": seconds}).write_csv(folder / f"{side}.csv")
    write_likelihoods(folder, rows // 10)
    write_formats(folder, clean)
    write_logs(folder, rows)
    write_steep(folder, clean)


def write_steep(folder, clean):
    random = np.random.default_rng(3)
    for parts in 4, 40:
        x = random.normal(size=20_000) + 5 * random.integers(parts, size=20_000)
        pl.DataFrame({"x": x.round(6)}).write_csv(folder / f"parts{parts}.csv")
    for count in 20, 200:
        y, (a, b) = labels(random, count, 100_000), random.normal(size=(2, 100_000)).round(5)
        a = a + y.str.slice(4).cast(int).to_numpy() / count
        pl.DataFrame({"y": y, "a": a, "b": b}).write_csv(folder / f"classes{count}.csv")
    for rows in 100_000, 1_000_000:
        clean.head(rows).write_csv(folder / f"rows{rows}.csv", float_scientific=False)
    for count in 199, 1_990:
        pl.DataFrame({"s": labels(random, count, 1_000_000)}).write_csv(
            folder / f"chain{count}.csv"
        )


def write_formats(folder, clean):
    clean.write_parquet(folder / "clean.parquet")
    clean.head(len(clean) * 2 // 5).write_ndjson(folder / "clean.jsonl")
    with (
        open(folder / "clean.csv", "rb") as text,
        gzip.open(folder / "clean.csv.gz", "wb", 6) as to,
    ):
        shutil.copyfileobj(text, to)


def write_logs(folder, rows):
    """A month of requests, most of whose paths differ; and histories with a step in each 250."""
    random = np.random.default_rng(2)
    times = np.datetime64("2024-03-01") + np.sort(random.integers(2_600_000_000, size=rows)).astype(
        "m8[ms]"
    )
    stems = pl.Series(["/api/users/", "/api/orders/", "/static/img/", "/search?q="])
    pl.DataFrame(
        {
            "ts": pl.Series(times).dt.strftime("%Y-%m-%dT%H:%M:%S%.3fZ"),
            "path": stems.gather(random.integers(4, size=rows))
            + pl.Series(random.integers(100_000, size=rows)).cast(str),
            "ms": random.lognormal(3, 1, rows).round(3),
        }
    ).write_csv(folder / "log.csv", float_scientific=False)
    for builds in 1_000, 10_000:
        t = (1 + np.arange(builds) // 250 % 2 / 5) * random.lognormal(0, 0.03, builds)
        pl.DataFrame({"build": range(builds), "t": t}).write_csv(folder / f"builds{builds}.csv")


def write_likelihoods(folder, rows):
    random = np.random.default_rng(1)
    life, watched = 1_000 * random.weibull(1.5, rows), random.uniform(0, 2_700, rows)
    lifetimes = pl.DataFrame(
        {"t": np.minimum(life, watched).round(6) + 1e-6, "failed": 1 * (life < watched)}
    )
    lifetimes.write_csv(folder / "lifetimes.csv", float_precision=6)
    some = lifetimes.head(50_000)
    some.with_columns(g=np.arange(len(some)) // 50).write_csv(
        folder / "lifetime_groups.csv", float_precision=6
    )
    x = random.normal(size=(3, rows)).round(6)
    for count in 20, 500:
        g = labels(random, count, rows)
        mean = np.exp(1 + [0.3, -0.2, 0.1] @ x + g.str.slice(4).cast(int).to_numpy() / count)
        counts = pl.DataFrame(
            {"y": random.poisson(mean), **dict(zip("abc", x, strict=True)), "g": g}
        )
        counts.write_csv(folder / f"counts{count}.csv", float_scientific=False)


def write_awkward(folder, clean):
    """The same table with stray cells, and in the forms that are harder to parse."""
    random = np.random.default_rng(1)
    for name, word in ("words", "n/a"), ("strays", "error"):
        cells = [
            pl.when(pl.Series(random.random(len(clean)) >= 0.01)).then(each).alias(each)
            for each in "abc"
        ]
        clean.with_columns(cells).write_csv(
            folder / f"{name}.csv", null_value=word, float_scientific=False
        )
    clean.with_columns(pl.col("a", "b", "c") / 7).write_csv(folder / "digits17.csv")
    clean.write_csv(folder / "quoted.csv", quote_style="always", float_scientific=False)
    clean.cast({pl.Float64: pl.Float32}).write_parquet(folder / "float32.parquet")
    coded = clean.with_columns(code=pl.col("g").str.slice(4).cast(int))
    coded.write_ndjson(folder / "flat.jsonl")
    coded.select("g", "code", m=pl.struct("a", "b", "c")).write_ndjson(folder / "nested.jsonl")


def write_many_results(folder, random, some):
    """Files that are small beside the answers to them."""
    groups = labels(random, 100_000, len(some))
    some.select("a", g=groups).write_csv(folder / "groups100000.csv")
    for name, shape in ("columns5000", (1_000, 5_000)), ("joint1999", (2_500, 1_999)):
        pl.DataFrame(random.normal(size=shape).round(3)).write_csv(folder / f"{name}.csv")
    states = [f"state{each}" for each in random.permutation(4_000) % 2_000]
    pl.DataFrame({"s": states}).write_csv(folder / "states2000.csv")


def write_dependent(folder, rows):
    """InstEval comes from the reference data beside the project, or else from R."""
    random = np.random.default_rng(1)
    runs = random.integers(rows // 10, size=rows)
    y = 50 + random.normal(size=rows // 10)[runs] + random.normal(size=rows)
    pl.DataFrame({"run": runs, "y": y.round(6)}).write_csv(folder / "runs.csv")
    beside = Path(__file__).resolve().parents[3] / "shared/reference/real/insteval.csv.gz"
    if beside.exists():
        pl.read_csv(beside).write_csv(folder / "insteval.csv")
    elif shutil.which("Rscript"):
        export = "write.csv(lme4::InstEval, 'insteval.csv', row.names = FALSE, quote = FALSE)"
        subprocess.run(["Rscript", "-e", f"d = lme4::InstEval; {export}"], cwd=folder)


if __name__ == "__main__":
    write_all(Path(sys.argv[1]), int(sys.argv[2]))
