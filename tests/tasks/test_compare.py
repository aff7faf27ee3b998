import pandas as pd
import pytest
from scipy import stats

pytestmark = pytest.mark.usefixtures("folder")


def test_families_are_ranked_by_aic_with_weights_that_add_up(cli):
    results = cli("compare samples/ethanol.csv -c NOx -f json").results
    aics, weights = (
        [each["statistics"][name] for each in results] for name in ("aic", "akaike_weight")
    )
    assert aics == sorted(aics)
    assert sum(weights) == pytest.approx(1)
    assert "beta" not in [each["model"] for each in results]
    values = pd.read_csv("samples/ethanol.csv").NOx
    best = stats.weibull_min(*stats.weibull_min.fit(values, floc=0))
    assert results[0]["statistics"]["ks"] == pytest.approx(
        stats.kstest(values, best.cdf).statistic, rel=1e-3
    )


def test_a_family_asked_for_by_name_fails_aloud(cli):
    ran = cli("compare -m gaussian,gamma --get model", "x\n1\n-2\n4\n")
    assert (ran.status, ran.out.split()) == (3, ["gaussian", "gamma"])
    assert "line 3" in ran.err


def test_a_default_candidate_that_fails_is_dropped_with_a_warning(cli):
    ran = cli("compare --get model", "x\n2\n2\n2\n")
    assert (ran.status, ran.out) == (0, "exponential\n")
    assert "was dropped" in ran.err


@pytest.mark.parametrize("options", ["-m gaussian,poisson", "--counts -m gamma", "-m categorical"])
def test_likelihoods_on_different_scales_are_not_ranked(cli, options):
    assert cli(f"compare samples/morley.csv {options}").status == 2


def test_each_group_keeps_its_own_winner_as_its_model(cli):
    results = cli(
        "compare samples/iris.csv -c Petal.Width -g Species --save m.json -f json"
    ).results
    winners = [each for each in results if each["statistics"]["delta_aic"] == 0]
    assert len({each["model"] for each in winners}) > 1
    losses = cli("score m.json samples/iris.csv --get loss").values
    assert losses == pytest.approx([-each["statistics"]["log_likelihood"] for each in winners])
    assert cli("check m.json samples/iris.csv --get model").out.split() == [
        each["model"] for each in winners
    ]


def test_whole_numbers_from_zero_up_are_pointed_to_counts(cli):
    rows = "a,b,c\n0,1.5,-1\n3,2,4\n1,7,2\n8,3,5\n"
    (note,) = cli("compare -m gaussian -f json --strict", rows).document["notes"]
    assert "of 'a' is" in note["message"]
    assert "--counts" in note["message"]
    assert "--counts" not in cli("compare -c a --counts", rows).err


def test_the_default_candidates_take_runs(cli, root):
    ranked = cli(
        ["compare", root / "samples/morley.csv", "-c", "Speed", "--run", "Expt", "-f", "json"]
    )
    assert {each["statistics"]["runs"] for each in ranked.results} == {5}
