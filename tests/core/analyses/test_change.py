"""The numbers of `diff`, against scipy."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mlfit

pytestmark = pytest.mark.filterwarnings("ignore:mlfit. with one run a side")


def timings(seed, size, typical=1.0):
    return typical * np.random.default_rng(seed).lognormal(0, 0.3, size)


def runs(values, first=0):
    """Each row of `values` is a run."""
    values = np.reshape(values, (len(values), -1))
    labels = np.arange(first, first + len(values)).repeat(values.shape[1])
    return pd.DataFrame({"x": values.ravel(), "run": labels})


def apart(old, new, average="typical", **options):
    return mlfit.diff(runs(old), runs(new, len(old)), run="run", average=average, **options)


def change(found, name="change"):
    return [found.get(f"{name}.{field}") for field in ("lower", "upper", "p_value")]


def typical(values):
    return stats.trim_mean(values, 0.2 * (np.shape(values)[-1] >= 10), axis=-1)


@pytest.mark.parametrize(
    ("sizes", "trim"), [((2, 3), 0), ((9, 5), 0), ((10, 14), 0.2), ((47, 30), 0.2)]
)
def test_runs_are_compared_by_yuen_s_test_on_logarithms(sizes, trim):
    old, new = timings(1, sizes[0]), timings(2, sizes[1], 1.3)
    yuen = stats.ttest_ind(np.log(new), np.log(old), equal_var=False, trim=trim)
    found = apart(old, new)
    assert change(found) == pytest.approx([*np.expm1(yuen.confidence_interval(0.99)), yuen.pvalue])
    assert found.get("old") == pytest.approx(np.exp(typical(np.log(old))), rel=1e-13)


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_one_value_that_is_not_positive_makes_the_means_plain(scale):
    old, new = np.append(-timings(1, 19), 0), -timings(2, 12, 0.5)
    yuen = stats.ttest_ind(new, old, equal_var=False, trim=0.2)
    found = apart(scale * old, scale * new)
    ends = np.array(yuen.confidence_interval(0.99)) / -typical(old)
    assert change(found) == pytest.approx([*ends, yuen.pvalue])
    assert found.get("new") / scale == pytest.approx(typical(new))


def test_shared_runs_are_paired_in_any_order():
    old, new = timings(1, (8, 12)), timings(2, (8, 12), 1.2)
    paired = stats.ttest_rel(typical(np.log(new)), typical(np.log(old)))
    found = mlfit.diff(runs(old), runs(new).sample(frac=1, random_state=0), run="run")
    expected = [*np.expm1(paired.confidence_interval(0.99)), paired.pvalue]
    assert change(found) == pytest.approx(expected)
    assert [found.get(each) for each in ("paired", "runs_old", "n_new")] == [1, 8, 96]


def test_many_pairs_are_trimmed():
    old, new = timings(1, 25), timings(2, 25)
    gaps = np.log(new / old)
    # Against a constant, Yuen's test of two samples is his test of one.
    yuen = stats.ttest_ind(gaps, [0] * 9 + [1e-99], equal_var=False, trim=0.2)
    found = mlfit.diff(runs(old), runs(new), run="run")
    assert found.get("change") == pytest.approx(np.expm1(typical(gaps)))
    assert change(found) == pytest.approx([*np.expm1(yuen.confidence_interval(0.99)), yuen.pvalue])


@pytest.mark.parametrize("way", [1, -1])
def test_a_lone_run_is_held_against_a_prediction_interval(way):
    history, lone = timings(1, (8, 3)), timings(2, (1, 3), 2)
    pooled = stats.ttest_ind(*[typical(np.log(each)) for each in (lone, history)][::way])
    expected = [*np.expm1(pooled.confidence_interval(0.99)), pooled.pvalue]
    assert change(apart(*[history, lone][::way])) == pytest.approx(expected)


def test_rows_of_one_run_share_one_autocorrelation():
    squares, rhos, sides = (
        [],
        [],
        [np.convolve(timings(seed, 101), [0.5, 0.5], "valid") for seed in (1, 2)],
    )
    for values in sides:
        kept = stats.mstats.winsorize(np.log(values), 0.2).data
        kept -= kept.mean()
        lag1 = kept[1:] @ kept[:-1] / (kept @ kept)
        squares.append(kept @ kept)
        rhos.append(lag1 + (1 + 4 * lag1) / 100)
    inflation = (1 + np.mean(rhos)) / (1 - np.mean(rhos))
    variances, df = np.array(squares) / (60 * 59) * inflation, 59 / inflation
    gap = np.diff(typical(np.log(sides)))[0]
    t = stats.t(variances.sum() ** 2 / (variances**2 / df).sum(), gap, variances.sum() ** 0.5)
    assert change(mlfit.diff(*sides))[:2] == pytest.approx(np.expm1(t.interval(0.99)))


def test_a_batch_gives_what_each_gives_alone_at_its_share_of_alpha():
    shapes = {"a": [(12, 2), (12, 2)], "b": [(1, 60), (1, 45)], "c": [(5, 11), (1, 4)]}
    shapes |= {"d": [(3, 1), (40, 1)], "e": [(4, 30), (4, 1)]}
    old, new = (
        pd.concat(
            runs(timings([side, ord(name)], each[side]) - (name == "d")).assign(g=name)
            for name, each in shapes.items()
        )
        for side in (0, 1)
    )
    asked = {"run": "run", "group_by": "g", "quantiles": 0.5}
    with pytest.warns(UserWarning):
        together = mlfit.diff(old, new, **asked).to_frame()
        alone = [mlfit.diff(old, new, where={"g": g}, alpha=0.002, **asked) for g in shapes]
    expected = pd.concat([each.to_frame() for each in alone], ignore_index=True)
    ends = {"lower": float, "upper": float}
    pd.testing.assert_frame_equal(
        together.astype(ends), expected.astype(ends), check_dtype=False, rtol=1e-9
    )


def test_quantiles_are_the_data_s_own_and_their_p_value_matches_their_interval():
    old, new = timings(1, 2000), timings(2, 3000, 1.05)
    found = mlfit.diff(old, new, quantiles=0.9)
    assert found.get("old[0.90]") == pytest.approx(np.quantile(old, 0.9), rel=1e-13)
    edge = mlfit.diff(old, new, quantiles=0.9, alpha=2 * found.get("change[0.9].p_value"))
    assert edge.get("change[0.9].lower") == pytest.approx(0, abs=1e-9)


def test_a_quantile_s_interval_covers_the_truth():
    old, new = (
        pd.DataFrame({"x": timings(seed, 400 * 300, seed), "g": np.arange(400).repeat(300)})
        for seed in (1, 2)
    )
    found = mlfit.diff(old, new, group_by="g", quantiles=0.9, alpha=0.8)
    lower, upper, _ = np.array(change(found, "change[0.9]"))
    assert np.mean((lower < 1) & (upper > 1)) >= 0.995
    assert np.median(upper - lower) < 1


def test_each_run_s_quantile_is_an_observation():
    old, new = timings(1, (6, 50)), timings(2, (7, 50))
    tails = [np.log(np.quantile(each, 0.9, axis=1)) for each in (new, old)]
    expected = stats.ttest_ind(*tails, equal_var=False).pvalue
    assert apart(old, new, quantiles=0.9).get("change[0.9].p_value") == pytest.approx(expected)


def test_runs_of_one_row_have_one_quantile_between_them():
    old, new = timings(1, 50), timings(2, 50)
    found = mlfit.diff(runs(old), runs(new), run="run", quantiles=0.99)
    assert found.get("new[0.99]") == pytest.approx(np.quantile(new, 0.99))
    assert change(found, "change[0.99]")[:2] == [None, None]


@pytest.mark.parametrize(
    ("old", "new", "tolerance", "expected"),
    [
        (0.1, 0.1, 0, [0, "same"]),
        (4, 8, 0, [1, "higher"]),
        (100, 105, "5%", [0.05, "same"]),
        (-4, -8, "5%", [-1, "lower"]),
        (3, 0, "5%", [-1, "lower"]),
        (0, 0, 0, [None, "same"]),
        (0, 1e-9, "50%", [None, "higher"]),
    ],
)
def test_constants_are_exact(old, new, tolerance, expected):
    found = mlfit.diff([old] * 13, [new] * 7, tolerance=tolerance)
    assert [found.get(each) for each in ("old", "new")] == [old, new]
    assert [found.get(each) for each in ("change", "change.verdict")] == expected


def relative_to_means(old, new, bound, test):
    """Fieller's interval holds each change that the test does not reject."""
    return test(new, old + bound * np.sign(np.mean(old)) * old)


@pytest.mark.parametrize("sign", [1, -1])
def test_means_are_compared_by_welch_s_test_with_fieller_s_interval(sign):
    old, new = sign * timings(1, 14), timings(2, 14, 1.3)
    found, welch = apart(old, new, "mean"), stats.ttest_ind(new, old, equal_var=False)
    assert [found.get(each) for each in ("old", "new")] == pytest.approx([old.mean(), new.mean()])
    assert found.get("change.p_value") == pytest.approx(welch.pvalue)
    ends = [relative_to_means(old, new, end, stats.ttest_ind) for end in change(found)[:2]]
    assert [each.statistic for each in ends] == pytest.approx(stats.t.isf([0.005, 0.995], welch.df))


def test_paired_means_are_those_of_each_run():
    old = timings(1, (12, 1)) * timings(2, (12, 20))
    new = old.mean(axis=1, keepdims=True) * timings(3, (12, 20), 1.2)
    found = mlfit.diff(runs(old), runs(new), run="run", average="mean")
    old, new = old.mean(axis=1), new.mean(axis=1)
    assert found.get("change") == pytest.approx(new.mean() / old.mean() - 1)
    assert found.get("change.p_value") == pytest.approx(stats.ttest_rel(new, old).pvalue)
    ends = [relative_to_means(old, new, end, stats.ttest_rel) for end in change(found)[:2]]
    assert [each.pvalue for each in ends] == pytest.approx([0.01, 0.01])


def test_a_small_side_with_no_rare_event_is_no_improvement():
    old, new = np.arange(1000) % 20 == 0, np.zeros(20, bool)
    found = mlfit.diff(old, new)
    assert (found.get("old"), found.get("change.verdict")) == (0.05, "unclear")


def stalled(seed, size, every):
    return timings(seed, size) ** 0.1 * np.where(np.arange(size) % every == 3, 10, 1)


def ticks(*counts, least=10):
    values = np.arange(least, least + len(counts)).repeat(counts)
    return np.random.default_rng(sum(counts)).permutation(values).astype(float)


@pytest.mark.parametrize(
    ("old", "new", "options", "expected"),
    [
        (timings(1, 200), timings(2, 200, 1.3), {}, "typical higher"),
        (timings(1, 30), timings(2, 30), {}, "typical unclear"),
        (ticks(990, 10, least=0), ticks(850, 150, least=0), {}, "mean higher"),
        (np.sort(ticks(990, 10, least=0)), np.sort(ticks(850, 150, least=0)), {}, "mean higher"),
        (ticks(90, 10), ticks(10, 90), {"tolerance": "10%"}, "mean same"),
        (stalled(1, 500, 2), stalled(2, 500, 2)[::-1], {}, "typical unclear"),
        (timings(1, 500) ** 0.1, stalled(2, 500, 10), {"tolerance": "5%"}, "mean higher"),
        (timings(1, 500) ** 0.1, stalled(2, 500, 500), {"tolerance": "1%"}, "mean unclear"),
        (timings(1, 500) ** 0.1, 0.9 * stalled(2, 500, 10), {"direction": "up"}, "mean higher"),
        (timings(1, 500) ** 0.1, 0.9 * stalled(2, 500, 10), {"direction": "down"}, "typical lower"),
        (ticks(28, 2), np.append(ticks(27, 2, least=20), 5000), {}, "typical higher"),
    ],
)
def test_auto_takes_the_average_that_sees_the_change(old, new, options, expected):
    found = mlfit.diff(old, new, **options)
    assert f"{found.get('change.average')} {found.get('change.verdict')}" == expected
    alone = mlfit.diff(old, new, average=expected.split()[0], **options)
    assert change(found) == change(alone)


@pytest.mark.parametrize("average", ["auto", "mean"])
@pytest.mark.parametrize("shape", [(1, 1), (5, 5), (12, 1)])
def test_one_freak_row_fails_no_gate(shape, average):
    old, new = (timings(seed, (count, 30)) ** 0.1 for seed, count in enumerate(shape))
    new[0, 7] = 500
    assert apart(old, new, average).get("drifted") == 0


@pytest.mark.parametrize("average", ["auto", "typical", "mean"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (runs([ticks(9, 1)]), runs([ticks(1, 9)])),
        (runs([ticks(10)]), runs([ticks(19, 1)])),
        (runs([ticks(5, 5, least=0)]), runs([np.zeros(10)])),
        (runs([10, 11, 12, 15]), runs([10, 11, 12, 15])),
        (runs([10, 20, 40]), runs([20, 40, 80])),
        (runs([10, 11, 10]), runs([11, 12, 11])),
        (runs([[10, 11]] * 3), runs([[11, 12]] * 3, 3)),
    ],
)
@pytest.mark.filterwarnings("ignore:mlfit.*too few rows")
def test_only_constants_give_an_interval_of_no_width(old, new, average):
    found = mlfit.diff(old, new, run="run", average=average, quantiles=0.5)
    for name in "change", "change[0.5]":
        lower, upper, p_value = change(found, name)
        assert None in (lower, upper) or upper - lower > 1e-4
        assert p_value > 0


def test_pairs_that_mostly_differ_by_one_tick_are_ties():
    old, new = [9, 10, 10, 11] + [10] * 6, [10, 11, 12, 12, 9, 11, 11, 11, 9, 11]
    found = mlfit.diff(runs(old), runs(new), run="run")
    assert found.get("change.p_value") == pytest.approx(stats.ttest_rel(new, old).pvalue)


@pytest.mark.parametrize(("factor", "verdict"), [(1, "same"), (1.2, "higher")])
def test_an_exact_ratio_in_every_pair_is_clear(factor, verdict):
    old = np.array([100.0, 200, 300, 700])
    found = mlfit.diff(runs(old), runs(factor * old), run="run", tolerance="5%")
    assert found.get("change.verdict") == verdict


def test_an_end_too_large_to_mean_anything_is_null():
    found = apart([35, 34], [26, 23], alpha=1e-6)
    assert change(found)[:2] == [pytest.approx(-1), None]
    assert apart(timings(1, 9), timings(2, 9, 1e5)).get("change.upper") > 1e5


@pytest.mark.parametrize("average", ["typical", "mean"])
def test_the_runs_needed_bring_the_interval_to_the_tolerance(average):
    old, new = timings(1, 40), timings(1, 40)[::-1] * 1.01
    needed = apart(old, new, average, tolerance="5%").get("runs_needed")
    for factor, verdict in (0.8, "unclear"), (1.25, "same"):
        more = [np.tile(each, round(factor * needed / 40)) for each in (old, new)]
        jitter = [each * (1 + 1e-9 * np.arange(len(each))) for each in more]
        found = apart(*jitter, average, tolerance="5%")
        assert found.get("change.verdict") == verdict
    assert found.get("runs_needed") is None


@pytest.mark.parametrize(("lost", "pairs"), [(1, 9), (2, 8), (3, 0)])
def test_pairs_are_the_runs_that_both_sides_have(lost, pairs):
    old, new = timings(1, 10), timings(2, 10)
    found = mlfit.diff(runs(old), runs(new[lost:], lost), run="run", average="typical")
    assert [found.get(each) for each in ("pairs", "runs_old", "runs_new")] == [pairs, 10, 10 - lost]
    if pairs:
        expected = stats.ttest_rel(np.log(new[lost:]), np.log(old[lost:])).pvalue
        assert found.get("change.p_value") == pytest.approx(expected)
        assert found.get("old") == pytest.approx(stats.gmean(old[lost:]))
