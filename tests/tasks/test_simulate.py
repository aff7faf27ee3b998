import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("folder")


def test_the_ml_variance_averages_its_theory(cli):
    for result in cli("simulate -n 2,10 -p variance=4 --trials 20000 --seed 1 -f json").results:
        variance, n = result["parameters"]["variance"], result["n"]
        assert variance["ml"]["theory"] == pytest.approx(4 * (n - 1) / n)
        for each in variance["ml"], variance["unbiased"]:
            assert abs(each["mean"] - each["theory"]) < 4 * each["mc_error"]
        assert variance["coverage"] == pytest.approx(0.95, abs=0.006)


def test_a_size_s_draws_depend_only_on_the_seed_and_the_size(cli):
    line = "simulate --trials 40000 --get variance.ml.mean"
    alone = cli(f"{line} -n 30 --seed 7 -j 1").values
    assert (
        cli(f"{line} -n 5,30 --seed 7 -j 3").values[1:]
        == alone
        != cli(f"{line} -n 30 --seed 8").values
    )


def test_a_chosen_seed_is_reported_and_repeats_the_run(cli):
    first = cli("simulate -n 3 --trials 10 -f json")
    assert (
        cli(f"simulate -n 3 --trials 10 -f json --seed {first.result['statistics']['seed']}").out
        == first.out
    )


def test_each_dataset_s_estimates_are_what_was_averaged(cli):
    line = "simulate -n 4 --trials 500 --seed 1"
    rows = cli(f"{line} --each").rows
    assert list(rows[0]) == ["n", "trial", "mean", "variance", "variance.unbiased"]
    average = np.mean([float(row["variance"]) for row in rows])
    assert cli(f"{line} --get variance.ml.mean").values == pytest.approx([average], rel=1e-12)


def test_a_saved_fit_gives_each_group_s_truth_and_size(cli):
    fitted = cli(
        "fit samples/penguins.csv -c body_mass_g -g species -m gamma --save m.json --get n --get"
        " shape"
    ).values
    assert cli("simulate --from m.json --trials 5 --get n --get shape.true").values == fitted


@pytest.mark.parametrize(
    "options",
    [
        "-p variance=0",
        "-p varaince=1",
        "-n 0",
        "-n 2e7",
        "-n 1e6 --trials 1e9",
        "-m markov",
        "-m categorical -p p[a]=0.5",
        "--each -f json",
    ],
)
def test_an_impossible_simulation_is_wrong_usage(cli, options):
    assert cli(f"simulate {options}").status == 2


@pytest.mark.parametrize(
    "options", ["--trials 1", "-m exponential --trials 20", "-m gamma --trials 9"]
)
def test_too_few_trials_are_no_evidence_against_bias(cli, options):
    page = " ".join(cli(f"simulate -n 30 --seed 1 {options}").out.split())
    assert "too few trials" in page
    assert "no bias" not in page


def test_one_more_fix_keeps_those_of_the_saved_fit(cli, write, random):
    write(x=30 + random.exponential(2, 100))
    cli("fit t.csv -m gpd --fix location=30 --interval wald --save m.json")
    line = "simulate --from m.json --fix shape=0 -p shape=0 --trials 50 --seed 1"
    true, average = cli(f"{line} --get scale.true --get scale.ml.mean").values
    assert average == pytest.approx(true, rel=0.06)


def test_the_fits_are_told_a_changed_number_of_trials(cli):
    cli("fit -m binomial --fix trials=20 --save m.json", "5\n7\n" * 50)
    ran = cli("simulate --from m.json -p trials=10 --trials 50 --seed 1 --get p.ml.mean")
    assert ran.values == [pytest.approx(0.3, abs=0.01)]


def test_a_shape_of_zero_shows_no_warning_of_numpy_s(cli):
    ran = cli("simulate -m gpd -p shape=0 -n 50 --trials 3 --seed 1 --get n")
    assert ran.values == [50] and "RuntimeWarning" not in ran.err
