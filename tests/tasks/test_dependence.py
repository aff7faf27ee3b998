"""--random and --serial, against the rows' whole covariance matrix written out, and MixedLM."""

import json
import shutil
import warnings
from operator import itemgetter

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from scipy import optimize, signal, stats
from statsmodels.tools.numdiff import approx_fprime, approx_hess

import mlfit
from mlfit import limits
from mlfit.pipeline.run_settings import Settings
from mlfit.tasks.fit import fit

pytestmark = pytest.mark.usefixtures("folder")

CUTOFF = stats.chi2.ppf(0.95, 1)


class Textbook:
    """y on x. A term is its label columns and its slopes. Rows that lack y keep their time."""

    def __init__(self, rows, terms=(), series=None):
        rows = rows.assign(one=1.0, time=0)
        rows["time"] = rows.groupby(series or "one").cumcount()
        self.rows, self.terms, self.series = rows.dropna(), terms, series
        self.x, self.y = self.rows[["one", "x"]].to_numpy(), self.rows.y.to_numpy()
        self.lags = np.abs(np.subtract.outer(*[self.rows.time.to_numpy()] * 2))
        self.together = self.alike([series or "one"], self.rows)
        self.parts = self.of_effects(self.rows)

    def alike(self, labels, other):
        return np.all(
            [np.equal.outer(*(e[n].to_numpy() for e in (other, self.rows))) for n in labels], 0
        )

    def of_effects(self, other):
        """What each parameter multiplies, in the covariance of other rows with the fitted ones."""
        found, other = {}, other.assign(one=1.0)
        for labels, slopes in self.terms:
            for name, a, b in self.cells(labels, slopes):
                pairs = {(a, b), (b, a)}
                products = sum(np.outer(other[c], self.rows[d]) for c, d in pairs)
                found[name] = self.alike(labels, other) * products
        return found

    @staticmethod
    def cells(labels, slopes):
        name, columns = ":".join(labels), ["one", *slopes]
        for at, a in enumerate(columns):
            yield f"variance[{name}{f',{a}' * bool(at)}]", a, a
            for b in columns[at + 1 :]:
                yield f"covariance[{name},{a if at else 'intercept'},{b}]", a, b

    def covariance(self, at):
        noise = (
            self.together
            * at.get("rho", 0.0) ** self.lags
            / self.rows.get("w", self.rows.one).to_numpy()
        )
        return at["variance"] * noise + sum(at[name] * each for name, each in self.parts.items())

    def coefficients(self, at):
        weighted = np.linalg.solve(self.covariance(at), self.x)
        covariance = np.linalg.inv(self.x.T @ weighted)
        return covariance @ weighted.T @ self.y, covariance

    def deviance(self, at, is_restricted=True):
        whole, (best, covariance) = self.covariance(at), self.coefficients(at)
        left = self.y - self.x @ best
        own = np.linalg.slogdet(2 * np.pi * whole)[1] + left @ np.linalg.solve(whole, left)
        return own - is_restricted * np.linalg.slogdet(covariance)[1]

    def named(self, point):
        rest, at = iter(point), {}
        for labels, slopes in self.terms:
            columns = ["one", *slopes]
            root = np.zeros((len(columns),) * 2)
            root[np.tril_indices(len(root))] = [next(rest) for _ in self.cells(labels, slopes)]
            for name, a, b in self.cells(labels, slopes):
                at[name] = root[columns.index(a)] @ root[columns.index(b)]
        at["variance"] = np.exp(np.clip(next(rest), -20, 20))
        return at | dict(zip(["rho"], 0.9999 * np.tanh([*rest]), strict=False))

    def start(self):
        return np.full(len(self.parts) + 1 + (self.series is not None), 0.5)

    def best(self, is_restricted):
        return optimize.minimize(
            lambda e: self.deviance(self.named(e), is_restricted), self.start()
        )

    def fall(self, function, value, best):
        """Of REML's deviance, with a function of the parameters held."""
        held = {"type": "eq", "fun": lambda point: function(self.named(point)) - value}
        found = optimize.minimize(
            self._height,
            best.x + 0.02,
            method="SLSQP",
            constraints=held,
            bounds=[(-9, 9)] * len(best.x),
            tol=1e-9,
        )
        assert function(self.named(found.x)) == approx(value, abs=1e-6)
        return found.fun - best.fun

    def satterthwaite(self, best, weights):
        def variance(point):
            return weights @ self.coefficients(self.named(point))[1] @ weights

        slopes = approx_fprime(best.x, variance, centered=True)
        bends = approx_hess(best.x, self._height, 1e-3)
        return variance(best.x) ** 2 / (slopes @ np.linalg.solve(bends, slopes))

    def _height(self, point):
        return self.deviance(self.named(point))


def drawn(seed=0, n=70, a=7, b=4, rho=0.0):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame({"A": np.sort(random.integers(a, size=n)), "B": random.integers(b, size=n)})
    rows["x"], rows["z"] = random.normal(1, 1, (2, n))
    noise = signal.lfilter([1], [1, -rho], random.normal(size=n))
    effects = random.normal(size=(a, 2))[rows.A] * np.column_stack([np.ones(n), rows.x])
    shared = random.normal(size=b)[rows.B] + random.normal(size=(a, b))[rows.A, rows.B]
    return rows.assign(y=rows.x + effects.sum(axis=1) + shared + 0.7 * noise)


def saved(rows, path="t.csv"):
    pl.from_pandas(rows).write_csv(path, null_value="NA")
    return path


def fields(result, field):
    return {name: each[field] for name, each in result["parameters"].items()}


def variances(result, field="unbiased"):
    return dict(list(fields(result, field).items())[2:])


A, B, AB, SLOPE = (["A"], []), (["B"], []), (["A", "B"], []), (["A"], ["x"])
DESIGNS = {
    "--random A": ([A], None),
    "--random A,B": ([A, B], None),
    "--random A,A:B": ([A, AB], None),
    "--random A,B,A:B": ([A, B, AB], None),
    "--random 'x|A'": ([SLOPE], None),
    "--random 'x|A,A:B'": ([SLOPE, AB], None),
    "--random 'A,x|B'": ([A, (["B"], ["x"])], None),
    "--serial": ([], ""),
    "--serial --sequence B": ([], "B"),
    "--random A --serial --sequence A": ([A], "A"),
    "--random 'x|A,B' --serial --sequence A": ([SLOPE, B], "A"),
    "--random B --serial": ([B], ""),
}


@pytest.fixture(params=DESIGNS, scope="module")
def fitted_once(request, cli, tmp_path_factory):
    home, rows = tmp_path_factory.mktemp("design"), drawn(rho=0.5 * ("--serial" in request.param))
    rows.loc[[3, 20, 21, 69], "y"] = np.nan
    path = saved(rows, home / "t.csv")
    ran = cli(f"regress '{path}' -y y -x x {request.param} --save '{home}/m.json' -f json")
    assert ran.status == 0, ran.err
    return home, (request.param, ran.result, Textbook(rows, *DESIGNS[request.param]))


@pytest.fixture
def design(fitted_once, folder):
    """The options, the result, which is saved too, and the oracle."""
    home, found = fitted_once
    shutil.copytree(home, folder, dirs_exist_ok=True)
    return found


def test_both_fits_are_the_peaks_of_the_whole_likelihood(design):
    _, result, oracle = design
    for field, is_restricted in ("estimate", False), ("unbiased", True):
        at, best = variances(result, field), oracle.best(is_restricted)
        assert oracle.deviance(at, is_restricted) <= best.fun + 1e-8
        assert at == approx(oracle.named(best.x), rel=2e-3, abs=1e-4)
        own = list(fields(result, field).values())[:2]
        assert own == approx(oracle.coefficients(at)[0], rel=1e-9)
    height = -oracle.deviance(variances(result, "estimate"), False) / 2
    assert result["statistics"]["log_likelihood"] == approx(height, abs=1e-8)
    assert result["statistics"]["aic"] == approx(2 * len(result["parameters"]) - 2 * height)
    assert (result["n"], result["missing"]) == (66, 4)
    assert set(fields(result, "correction").values()) == {"reml"}


def test_a_variance_ends_where_its_restricted_profile_does(design):
    _, result, oracle = design
    best = oracle.best(True)
    for name in variances(result):
        own = result["parameters"][name]
        assert own["lower"] <= own["unbiased"] < own["upper"]
        for end in own["lower"], own["upper"]:
            fall = oracle.fall(itemgetter(name), end, best)
            assert fall == approx(CUTOFF, abs=1e-3) if end else fall < CUTOFF, name


def test_a_coefficient_has_satterthwaites_t(design):
    _, result, oracle = design
    at, best = variances(result), oracle.best(True)
    for name, weights in zip(("intercept", "coef[x]"), np.eye(2), strict=True):
        own, law = result["parameters"][name], stats.t(oracle.satterthwaite(best, weights))
        error = np.sqrt(weights @ oracle.coefficients(at)[1] @ weights)
        assert own["std_error"] == approx(error, rel=1e-8)
        assert own["upper"] - own["unbiased"] == approx(law.ppf(0.975) * error, rel=1e-3)
        assert own["p_value"] == approx(2 * law.sf(abs(own["unbiased"]) / error), rel=2e-2)


def test_a_prediction_is_the_best_linear_one(design, cli):
    """For labels that were seen, new ones, and a pair that is new."""
    options, result, oracle = design
    new = pd.DataFrame({"A": [0, 3, 99, 99, 6, 1], "B": [1, 99, 2, 99, 0, 3], "x": np.arange(6.0)})
    at, x = variances(result), np.column_stack([np.ones(6), new.x])
    whole, (best, covariance) = oracle.covariance(at), oracle.coefficients(at)
    shared = sum((at[n] * each for n, each in oracle.of_effects(new).items()), np.zeros((6, 66)))
    gains, own = np.linalg.solve(whole, shared.T).T, Textbook(new.assign(y=0), oracle.terms)
    levers, effects = x - gains @ oracle.x, gains @ (oracle.y - oracle.x @ best)
    spread = own.covariance(at | {"rho": 0}) - gains @ shared.T + levers @ covariance @ levers.T
    found = pd.DataFrame(cli(f"predict m.json {saved(new)}").rows).astype(float)
    assert found.predicted.to_numpy() == approx(x @ best + effects, rel=1e-8)
    assert found.filter(like="effect[").sum(axis=1).to_numpy() == approx(effects, abs=1e-8)
    reach = (found.upper - found.predicted) / np.sqrt(spread.diagonal())
    assert reach.between(1.96, 3.2).all(), options
    loss = -stats.norm(found.predicted, np.sqrt(spread.diagonal())).logpdf(1).sum()
    assert cli(f"score m.json {saved(new.assign(y=1))} --get loss").values == approx([loss])


def test_shards_merge_to_the_fit_of_all_their_rows(design, cli):
    options, result, _ = design
    rows = pd.read_csv("t.csv")
    for at, (start, stop) in enumerate([(0, 21), (21, 45), (45, 70)]):
        cli(f"regress {saved(rows[start:stop], 's.csv')} -y y -x x {options} --save {at}.json")
    merged = cli("merge 0.json 1.json 2.json -f json").result
    for field in "estimate", "unbiased", "lower", "upper":
        assert fields(merged, field) == approx(fields(result, field), rel=1e-4, abs=1e-7)
    assert (merged["n"], merged["missing"]) == (66, 4)


@pytest.mark.parametrize("options", ["--random 'x|A,B'", "--random A --serial --sequence A"])
def test_groups_are_fitted_as_each_is_alone(cli, options):
    parts = [drawn(seed, n, a) for seed, n, a in [(1, 60, 5), (2, 66, 9), (3, 200, 12)]]
    every = pd.concat([each.assign(g=at) for at, each in enumerate([parts[0][:2], *parts])])
    failed, *results = cli(f"regress {saved(every)} -y y -x x -g g {options} -f json").results
    assert failed["error"]
    for rows, result in zip(parts, results, strict=True):
        alone = cli(f"regress {saved(rows)} -y y -x x {options} -f json").result
        for field in "estimate", "unbiased", "std_error", "lower", "upper":
            assert fields(result, field) == approx(fields(alone, field), rel=1e-4, abs=1e-7)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("terms", "theirs"),
    [
        ("A", {}),
        ("x|A", {"re_formula": "x"}),
        ("A,A:B", {"re_formula": "1", "vc_formula": {"B": "0+C(B)"}}),
    ],
)
def test_mixedlm_never_finds_a_higher_likelihood(seed, terms, theirs):
    rows = drawn(seed, 40 + 15 * seed, 4 + seed).sample(frac=0.8, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        peer = smf.mixedlm("y ~ x", rows, groups="A", **theirs).fit(reml=False)
    own = mlfit.regress(rows, target="y", inputs="x", random=terms).get("log_likelihood")
    assert peer.llf - 1e-7 <= own <= peer.llf + (0.05 if peer.converged else np.inf)


@pytest.mark.parametrize("terms", ["A,B", "x|A,B,C", "A,x|B"])
def test_many_crossed_effects_give_what_few_would(cli, monkeypatch, terms):
    rows = drawn(n=900, a=90, b=70).assign(C=lambda rows: rows.z.round().astype(int))
    line = f"regress {saved(rows)} -y y -x x --random '{terms}' --save m.json -f json"
    sparse, predicted = cli(line).result, pd.DataFrame(cli("predict m.json t.csv").rows)
    assert cli(f"{line} -j 1").result == sparse
    monkeypatch.setattr("mlfit.core.solvers.dependent.system._WIDEST_DENSE", 1000)
    assert pd.DataFrame(cli("predict m.json t.csv").rows).to_numpy(float) == approx(
        predicted.to_numpy(float), abs=1e-9
    )
    dense = cli(line).result
    for field in "estimate", "unbiased", "std_error", "lower", "upper":
        assert fields(sparse, field) == approx(fields(dense, field), rel=2e-3, abs=1e-5)


def balanced(between, seed=0, labels=8, each=5):
    random = np.random.default_rng(seed)
    y = between * random.normal(size=(labels, 1)) + random.normal(size=(labels, each))
    rows = pd.DataFrame({"A": np.arange(labels).repeat(each), "y": y.ravel()})
    return rows, y.mean(axis=1).var(ddof=1), y.var(axis=1, ddof=1).mean()


@pytest.mark.parametrize("between", [1, 1e3, 1e7])
@pytest.mark.parametrize("unit", [1, 1e-90, 1e90])
def test_a_balanced_design_has_the_analysis_of_variance_at_any_scale(between, unit):
    rows, of_means, within = balanced(between)
    found = mlfit.fit(rows.assign(y=rows.y * unit), columns="y", random="A")
    assert found.get("variance.unbiased") == approx(within * unit**2, rel=1e-5, abs=0)
    assert found.get("variance[A].unbiased") == approx(
        (of_means - within / 5) * unit**2, rel=1e-5, abs=0
    )
    assert found.get("variance[A]") == approx(
        (of_means * 7 / 8 - within / 5) * unit**2, rel=1e-5, abs=0
    )
    assert found.get("share[A]") == approx(1 - within / (of_means + within * 0.8), rel=1e-5)
    reach = stats.t.ppf(0.975, 7) * np.sqrt(of_means / 8)
    assert found.get("mean.upper") == approx((rows.y.mean() + reach) * unit, rel=1e-4, abs=0)


def test_an_outer_term_is_found_far_above_a_vast_inner_one():
    random = np.random.default_rng(1)
    y = 1e4 * (random.normal(size=(9, 1, 1)) + random.normal(size=(9, 4, 1))) + random.normal(
        size=(9, 4, 3)
    )
    a, b, _ = np.indices(y.shape).reshape(3, -1)
    found = mlfit.fit(pd.DataFrame({"A": a, "B": b, "y": y.ravel()}), columns="y", random="A,A:B")
    outer = y.mean(axis=(1, 2)).var(ddof=1) - y.mean(axis=2).var(axis=1, ddof=1).mean() / 4
    assert found.get("variance[A].unbiased") == approx(outer, rel=1e-5)


def test_a_variance_of_zero_is_an_answer_with_an_interval(cli):
    rows = balanced(0)[0]
    rows["y"] -= 0.8 * rows.groupby("A").y.transform("mean")
    ran = cli(f"fit {saved(rows)} -c y --random A --derive 'sd=sqrt(variance[A])' -f json")
    own = ran.result["parameters"]["variance[A]"]
    assert (ran.err, own["estimate"], own["unbiased"], own["lower"]) == ("", 0, 0, 0)
    assert own["std_error"] is None
    assert ran.result["parameters"]["sd"]["upper"] == approx(own["upper"] ** 0.5)
    assert fields(ran.result, "unbiased")["variance"] == approx(rows.y.var())


def test_derived_quantities_take_the_profile_or_the_t(cli):
    rows = drawn()
    oracle, derive = (
        Textbook(rows, [A, B]),
        "--derive 'icc=variance[A]/(variance[A]+variance[B]+variance)'",
    )
    line = f"regress {saved(rows)} -y y -x x --random A,B --save m.json"
    result = cli(f"{line} {derive} --derive 'at2=intercept+2*coef[x]' -f json").result
    icc, at2, best = (
        result["parameters"].pop("icc"),
        result["parameters"].pop("at2"),
        oracle.best(True),
    )

    def share(at):
        return at["variance[A]"] / sum(at.values())

    assert icc["estimate"] == approx(share(variances(result, "estimate")))
    assert icc["unbiased"] == approx(result["statistics"]["share[A]"])
    for side in "lower", "upper":
        assert oracle.fall(share, icc[side], best) == approx(CUTOFF, abs=1e-3)
    df = oracle.satterthwaite(best, np.array([1, 2]))
    assert at2["upper"] == approx(at2["unbiased"] + stats.t.ppf(0.975, df) * at2["std_error"], 1e-4)
    later = cli("show m.json --derive 'again=intercept+2*coef[x]' -f json").result["parameters"]
    for field in "estimate", "unbiased", "std_error":
        assert later["again"][field] == approx(at2[field])


def test_a_quantile_is_of_a_row_with_new_labels():
    found = mlfit.fit(balanced(2)[0], columns="y", random="A", derive={"top": "quantile(0.9)"})
    total = found.get("variance[A]") + found.get("variance")
    assert found.get("top") == approx(stats.norm.ppf(0.9, found.get("mean"), total**0.5))
    assert found.get("top.lower") < found.get("top.unbiased") < found.get("top.upper")


def test_whole_weights_count_rows_and_fractions_are_precisions(cli):
    rows = drawn().assign(w=np.arange(70) % 4)
    line = "regress t.csv -y y -x x --random 'x|A,B' -f json"
    saved(rows.loc[rows.index.repeat(rows.w)])
    repeated = cli(line).result
    saved(rows)
    assert fields(cli(f"{line} -w w").result, "lower") == approx(fields(repeated, "lower"), 1e-4)
    rows["w"] = (rows.w + 0.3) / (rows.w + 0.3).mean()
    saved(rows.assign(w=10 * rows.w))
    oracle = Textbook(rows, [SLOPE, B])
    assert variances(cli(f"{line} -w w").result) == approx(oracle.named(oracle.best(True).x), 2e-3)


@pytest.mark.parametrize("options", ["--random 'x|A'", "--serial --sequence A"])
def test_labels_powers_products_and_offsets_are_terms_like_any_other(cli, options):
    rows = drawn(n=120).assign(t=np.tile(["p", "q", "r"], 40), z=lambda rows: rows.z.round())
    dummies = {each: 1.0 * (rows.t == each) for each in "qr"}
    spelt = rows.assign(**dummies, qz=dummies["q"] * rows.z, rz=dummies["r"] * rows.z, zz=rows.z**2)
    saved(spelt.assign(less=rows.y - np.exp(rows.x)))
    for own, plain in [
        ("-y y -x x,t,z,t:z", "-y y -x x,q,r,z,qz,rz"),
        ("-y y -x z --degree 2", "-y y -x z,zz"),
        ("-y y -x t,z --offset 'exp(x)'", "-y less -x q,r,z"),
    ]:
        a, b = (cli(f"regress t.csv {each} {options} -f json").result for each in (own, plain))
        assert [*fields(a, "lower").values()] == approx([*fields(b, "lower").values()], 1e-4)


@pytest.mark.parametrize("options", ["--random 'x|A,B'", "--serial --sequence B"])
def test_rows_of_many_chunks_give_what_one_would(cli, options):
    rows = drawn(n=300_000, a=30, b=5, rho=0.5).round(6)
    rows.loc[::1000, "y"] = np.nan
    saved(rows)
    for at, some in enumerate((rows[:40_000], rows[40_000:])):
        cli(f"regress {saved(some, 's.csv')} -y y -x x {options} --save {at}.json")
    whole = cli(f"regress t.csv -y y -x x {options} -f json")
    merged = cli("merge 0.json 1.json -f json").result
    assert fields(merged, "estimate") == approx(fields(whole.result, "estimate"), rel=1e-5)
    assert len(whole.out) < 50_000


def test_a_series_with_no_level_has_no_interval_for_one(cli):
    steps = np.random.default_rng(3).normal(size=(2, 60))
    rows = pd.DataFrame({"x": steps[0], "y": steps[0] + steps[1].cumsum().cumsum()})
    ran = cli(f"regress {saved(rows)} -y y -x x --serial --save m.json -f json")
    own = ran.result["parameters"]
    assert "random walk" in ran.err
    assert own["rho"]["estimate"] < own["rho"]["unbiased"] == own["rho"]["upper"] == 1
    assert own["intercept"]["lower"] is own["variance"]["unbiased"] is None
    changes = np.diff(rows, axis=0).T
    assert own["coef[x]"]["unbiased"] == approx(
        changes[0] @ changes[1] / (changes[0] @ changes[0]), 1e-2
    )
    assert own["coef[x]"]["lower"] < own["coef[x]"]["upper"]
    assert cli("predict m.json", "x\n1\n").rows[0]["lower"] == ""


def test_nested_fits_are_tested_as_their_parameters_need(cli):
    saved(drawn(a=5).assign(x=lambda rows: rows.A % 2))
    cli("regress t.csv -y y -x x --random A --save both.json")
    cli("regress t.csv -y y -x x --save fixed.json")
    cli("fit t.csv -c y --random A --save random.json")
    cli("fit t.csv -c y --random B --save other.json")

    def test(smaller):
        results = cli(f"compare both.json {smaller}.json -f json").results
        return next(each["statistics"] for each in results if len(each["parameters"]) == 4)

    own = test("fixed")
    assert own["lr_p_value"] == approx(stats.chi2.sf(own["lr_statistic"], 1) / 2)
    assert [test("random")["lr_p_value"]] == approx(
        cli("show both.json --get coef[x].p_value").values
    )
    assert "lr_p_value" not in test("other")


@pytest.mark.parametrize(
    "options", ["--random A,A:B", "--serial", "--random A --serial --sequence A"]
)
def test_a_sample_has_the_model_that_it_was_drawn_from(cli, options):
    true = cli(f"fit {saved(drawn(rho=0.7))} -c y {options} --save m.json -f json").result
    rows = cli("sample m.json -n 140000 --seed 1").out
    found = cli(f"fit -c y {options} --level 0.9999 -f json", rows).result["parameters"]
    for name, value in fields(true, "estimate").items():
        assert found[name]["lower"] <= value <= found[name]["upper"]


@pytest.mark.parametrize(
    ("line", "inputs"),
    [
        ("regress t.csv -y y -x x --random 'x|A'", "t.csv"),
        ("fit t.csv -c y --random A --serial --sequence A", "t.csv"),
        ("fit t.csv -c y --serial", "-n 100"),
    ],
)
def test_simulated_effects_show_what_reml_mends(cli, line, inputs):
    saved(drawn(n=100, a=10, rho=0.5))
    cli(f"{line} --save m.json")
    found = cli(f"simulate --from m.json {inputs} --trials 300 --seed 1 -f json").result
    assert found["statistics"]["failed"] == 0
    for name, each in found["parameters"].items():
        assert 0.9 < each["coverage"] < 0.995, name
        assert abs(each["unbiased"]["bias"]) < 4 * each["unbiased"]["mc_error"] + 0.03 * abs(
            each["true"]
        )


def test_terms_are_recorded_under_their_columns_own_names(cli):
    saved(drawn().rename(columns={"B": "b:c"}))
    document = cli("regress t.csv -y y -x x --random '(1 + X | 1),(1|`B:C`)' -f json").document
    assert document["options"]["random"] == ["x|A", "`b:c`"]
    assert "variance[b:c]" in cli("fit t.csv -c y --random b:c -f json").result["parameters"]
    saved(drawn()[["A", "x", "y"]])
    assert cli("regress t.csv -y y --random 'x|A' -f json").result["columns"] == ["x"]
    assert cli("fit t.csv --random 'x|A' -f json").result["columns"] == ["y"]


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--random row", 3, ["each label of 'row' has one row"]),
        ("--random 'x|pair'", 3, ["'pair' has at most 2 rows"]),
        ("--random same", 3, ["'same' has only one label"]),
        ("--random 'one|A'", 3, ["'one' does not vary", "'A'"]),
        ("--random A,twin", 3, ["cannot tell", "'A'", "'twin'"]),
        ("--random 'odd|A'", 3, ["'odd' does not vary"]),
        ("-x twin --random A", 3, ["inputs already give each label of 'A'"]),
        ("-x 2*x --random A", 3, ["linear function"]),
        ("--random C", 3, ["no column 'C'"]),
        ("--random A/B", 2, ["A,A:B"]),
        ("--random 'x+z|A'", 2, ["x|A,z|A"]),
        ("--random 'x||A'", 2, ["terms like"]),
        ("--random A -m gamma", 2, ["--random", "gamma", "--run"]),
        ("--random A --run B", 2, ["--random", "--run"]),
        ("--random A --ridge 1", 2, ["--random", "--ridge"]),
        ("--random A -y z", 2, ["--random", "-y"]),
        ("--serial --fix variance=1", 2, ["--serial", "--fix"]),
        ("--serial --interval bootstrap", 2, ["--serial", "--interval bootstrap"]),
        ("--serial -w pair", 2, ["--serial", "-w"]),
        ("--sequence A", 2, ["--sequence", "--serial"]),
    ],
)
def test_what_cannot_be_fitted_is_refused_by_name(cli, options, status, words):
    rows = drawn().assign(row=range(70), pair=np.arange(70) // 2, same="s", one=1)
    saved(rows.assign(twin=[f"t{each}" for each in rows.A], odd=rows.A % 2))
    ran = cli(f"regress t.csv -y y -x x {options}")
    assert (ran.status, ran.out) == (status, "")
    assert all(each in ran.err for each in words), ran.err


def test_values_that_are_equal_within_their_labels_have_no_fit(cli):
    ran = cli("fit -c y --random A", "A,y\na,1\na,1\nb,4\nb,4\nc,2\nc,2\n")
    assert (ran.status, "within the labels of 'A'" in ran.err) == (3, True)


def test_too_many_crossed_labels_are_refused_and_nested_ones_are_not(cli):
    size, random = limits.CROSSED_EFFECTS + 1, np.random.default_rng(0)
    rows = pd.DataFrame({"A": np.arange(size).repeat(4), "half": [0, 0, 1, 1] * size})
    saved(rows.assign(B=random.permutation(rows.A), y=random.normal(size=len(rows))))
    ran = cli("fit t.csv -c y --random A,B")
    assert (ran.status, "'B' has 5,001 labels" in ran.err) == (3, True)
    assert cli("fit t.csv -c y --random A,A:half --get labels[A:half]").values == [2 * size]


def test_a_search_that_does_not_end_is_no_answer(cli, monkeypatch):
    monkeypatch.setattr("mlfit.core.search.surface._LONGEST_STEP", 1e-4)
    ran = cli(f"fit {saved(drawn())} -c y --random A -f json")
    assert (ran.status, ran.result["parameters"]) == (3, {})
    assert json.dumps(ran.result["error"]).count("converge") == 2


def test_a_model_file_holds_no_row_of_a_crossed_design(cli):
    rows = drawn().drop_duplicates(["A", "B"])
    cells = cli(f"regress {saved(rows)} -y y -x x --random A,B -f json").result["state"]["cells"]
    for own, column in zip((rows.x, rows.y), cells, strict=False):
        assert np.abs(np.subtract.outer(own.to_numpy(), column)).min() > 1e-9


def test_a_long_search_shows_its_progress():
    told = []
    fit(
        Settings(progress=lambda done, noun, share: told.append((noun, done))),
        drawn(),
        columns="y",
        random="A",
    )
    counts = [done for noun, done in told if noun == "values of the likelihood"]
    assert len(counts) > 5
    assert counts == sorted(set(counts))
