"""The categorical distribution and the Markov chain."""

import numpy as np
from scipy import stats
from statsmodels.stats.proportion import proportion_confint


def test_shares_have_wilsons_intervals(core):
    counts = np.array([1, 30, 9])
    fitted = core.fit("categorical", np.repeat(["c", "a", "b"], counts[[2, 0, 1]]), level=0.9)
    shares, (lower, upper) = counts / 40, proportion_confint(counts, 40, 0.1, "wilson")
    assert list(fitted.fit.parameters) == ["p[a]", "p[b]", "p[c]"]
    assert fitted.each() == core.near(shares)
    assert fitted.each(part="std_error") == core.near(np.sqrt(shares * (1 - shares) / 40))
    assert fitted.each(part="lower") == core.near(lower)
    assert fitted.each(part="upper") == core.near(upper)
    assert (fitted["entropy"], fitted["levels"]) == core.near((stats.entropy(counts), 3))
    assert fitted["aic"] == core.near(4 - 2 * counts @ np.log(shares))


def test_one_label_is_certain(core):
    fitted = core.fit("categorical", ["a"] * 5)
    assert (fitted["p[a]"], fitted["p[a].upper"], fitted["entropy"]) == (1, 1, 0)


def test_smoothing_adds_to_each_count(core):
    fitted = core.fit("categorical", list("aaab"), smoothing=2.0)
    assert fitted.each() == core.near([5 / 8, 3 / 8])
    assert fitted["log_likelihood"] == core.near(3 * np.log(5 / 8) + np.log(3 / 8))


def test_a_label_never_seen_has_no_probability(core):
    found = core.fit("categorical", list("aaab")).predict(["z", "b"])["log_density"]
    assert found.tolist() == [-np.inf, np.log(0.25)]


def test_a_chain_counts_its_steps_and_tests_them_against_iid(core, random):
    states = np.cumsum(random.choice(3, 400, p=[0.45, 0.3, 0.25])) % 3
    table = np.zeros((3, 3))
    np.add.at(table, (states[:-1], states[1:]), 1)
    fitted = core.fit("markov", np.array(list("abc"))[states])
    shares = table / table.sum(axis=1, keepdims=True)
    g2, p_value, df, _ = stats.chi2_contingency(table, lambda_="log-likelihood")
    assert fitted.each() == core.near(shares.ravel())
    assert fitted.each(part="count").tolist() == table.ravel().tolist()
    assert [fitted[f"iid_{name}"] for name in ("g2", "p_value", "df")] == core.near(
        [g2, p_value, df]
    )
    assert fitted["bic"] == core.near(6 * np.log(399) - 2 * (table * np.log(shares)).sum())


def test_a_gap_breaks_the_chain(core):
    fitted = core.fit("markov", ["a", "b", "", "b", "a", "a"])
    assert fitted.each(part="count").tolist() == [1, 1, 1, 0]
    assert np.isnan(fitted["iid_p_value"])


def test_interleaved_sequences_are_separate_chains(core):
    fitted = core.fit("markov", {"x": list("ababab"), "run": list("pqpqpq")}, sequence="run")
    assert fitted.each(part="count").tolist() == [2, 0, 0, 2]


def test_a_state_never_left_has_null_probabilities(core):
    fitted = core.fit("markov", list("aab"))
    assert fitted.each() == core.near([0.5, 0.5, np.nan, np.nan])
    assert fitted.warnings == ["state-never-left"]


def test_a_chain_needs_a_step(core):
    assert core.fit("markov", ["a", "", "b"]).error == "no-transitions"
