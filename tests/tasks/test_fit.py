import numpy as np
import pandas as pd
import pytest
from scipy import stats

pytestmark = pytest.mark.usefixtures("folder")


def test_both_variances_and_their_intervals_agree_with_scipy(cli):
    speeds = pd.read_csv("samples/morley.csv").Speed
    result = cli("fit samples/morley.csv -c Speed --level 0.9 --interval model -f json").result
    mean, variance = result["parameters"].values()
    assert (variance["estimate"], variance["unbiased"]) == pytest.approx(
        (speeds.var(ddof=0), speeds.var())
    )
    assert (mean["lower"], mean["upper"]) == pytest.approx(
        stats.t.interval(0.9, 99, speeds.mean(), stats.sem(speeds))
    )
    assert variance["lower"] == pytest.approx(99 * speeds.var() / stats.chi2.ppf(0.95, 99))


def test_each_column_gets_the_model_that_suits_it(cli):
    assert cli("fit samples/iris.csv --get model").out.split() == ["gaussian"] * 4 + ["categorical"]


def test_columns_that_cannot_be_fitted_are_left_out_with_a_warning(cli):
    rows = "".join(
        f"{at},2024-01-{at % 28 + 1:02},{at} ms,,id{at},{at % 3}\n" for at in range(1200)
    )
    ran = cli("fit -f json", ",day,took,empty,id,x\n" + rows)
    assert ran.result["columns"] == ["x"]
    assert all(word in ran.err for word in ("index", "'day'", "'took'", "'empty'", "1,000 labels"))


def test_an_unnamed_last_column_is_no_index(cli):
    assert cli("fit --get mean", "a,\n1,20\n2,35\n").values == [1.5, 27.5]


def test_a_named_column_is_never_left_out(cli):
    assert cli(
        "fit -c id --get levels", "id\n" + "".join(f"id{at}\n" for at in range(1200))
    ).values == [1200]


def test_groups_sort_as_numbers_and_no_label_comes_last(cli):
    results = cli("fit -c x -g g -f json", "g,x\n10,1\n2,10\n,7\n10,5\n2,30\n,9\n").results
    assert [each["group"]["g"] for each in results] == ["2", "10", None]
    assert [each["parameters"]["mean"]["estimate"] for each in results] == [20, 3, 8]


def test_two_group_columns_agree_with_pandas(cli):
    expected = pd.read_csv("samples/penguins.csv").groupby(["species", "island"]).body_mass_g.var()
    ran = cli("fit samples/penguins.csv -c body_mass_g -g species,island --get variance.unbiased")
    assert ran.values == pytest.approx(expected.tolist())


def test_weights_count_in_n_and_in_missing(cli):
    ran = cli(
        "fit -c x -w w --get n --get missing --get mean --get max",
        "x,w\n1,2\n4,1\n100,0\nNA,5\n7,\n",
    )
    assert ran.values == [3, 6, 2, 4]
    assert "no weight" in ran.err


def test_a_group_that_fails_leaves_the_others_and_exits_3(cli):
    ran = cli("fit -c x -g g -m gamma -f json", "g,x\na,1\na,2\nb,3\nb,-4\nc,5\nc,5\n")
    assert ran.status == 3
    assert [each["error"] and each["error"]["code"] for each in ran.results] == [
        None,
        "outside-support",
        "no-spread",
    ]
    assert "stdin: line 5, column 'x': -4" in ran.err
    assert "stdin" not in ran.out


def test_unreadable_rows_are_counted_under_groups_without_failing_the_run(cli):
    ran = cli("fit -c x -g g --skip-bad --get n --get missing", "g,x\na,1\na,3\n1,2,3,4\na,2\n")
    assert ran.values == [3, 0, 0, 1]


def test_quantiles_of_the_data_and_of_the_model(cli):
    speeds = pd.read_csv("samples/morley.csv").Speed
    ran = cli(
        "fit samples/morley.csv -c Speed --quantiles .05 --get 'quantile[0.05]' --get"
        " 'fitted_quantile[.050]'"
    )
    assert ran.values == pytest.approx(
        [np.quantile(speeds, 0.05), stats.norm.ppf(0.05, *stats.norm.fit(speeds))]
    )


def test_the_options_that_defined_the_fit_are_recorded_by_name(cli):
    ran = cli("fit samples/morley.csv -c 3 -g 1 --where 'run>2' --na x --fix mean=800 -f json")
    assert ran.document["options"] == {
        "group_by": ["Expt"],
        "where": ["Run>2"],
        "na": ["x"],
        "fix": {"mean": 800},
    }


def test_many_warnings_of_one_kind_are_abridged(cli):
    ran = cli("fit -c x -g g --get mean.upper", "g,x\n" + "".join(f"{at},1\n" for at in range(50)))
    assert len(ran.err.splitlines()) == 6
    assert "45 more" in ran.err


def test_values_past_the_memory_limit_are_refused(cli, monkeypatch):
    monkeypatch.setattr("mlfit.limits.HELD_VALUES", 99)
    assert cli("fit samples/morley.csv -c Speed -m gamma").status == 0
    refused = cli("fit samples/morley.csv -c Speed -m weibull")
    assert refused.status == 3
    assert "limit of 99" in refused.err


@pytest.mark.parametrize(
    "command", ["fit -g g", "fit -c g -m markov", "regress -y x", "classify -y g"]
)
def test_threads_never_change_a_result(cli, monkeypatch, command):
    monkeypatch.setattr("mlfit.reading.text.lines.SPAN_BYTES", 40_000)
    random = np.random.default_rng(0)
    data = "g,x\n" + "".join(
        f"{g},{x}\n"
        for g, x in zip(
            random.choice(list("abcd"), 20_000), random.normal(size=20_000), strict=True
        )
    )
    one, several = (cli(f"{command} -f json -j {jobs}", data) for jobs in (1, 4))
    assert one.status == 0
    assert one.out == several.out


@pytest.mark.parametrize(
    "options",
    [
        "--smoothing 1",
        "--fix variance=-1",
        "--fix mean=x",
        "-m gamma --fix mean=1",
        "-k 2",
        "-m gama",
        "--level 95",
        "--quantiles 2",
        "-j 0",
        "-c 0",
        "-m markov -w Run",
    ],
)
def test_an_option_that_is_wrong_or_would_be_ignored_is_wrong_usage(cli, options):
    ran = cli(f"fit samples/morley.csv -c Speed {options}")
    assert (ran.status, ran.out) == (2, "")


@pytest.mark.parametrize("weight", [1, 0.1, 1e-9])
def test_equal_light_weights_leave_the_quantiles_alone(cli, weight):
    data = "x,w\n" + "".join(f"{x},{weight}\n" for x in range(1, 11))
    paths = " ".join(f"--get quantile[{each}]" for each in (0, 0.1, 0.5, 1))
    ran = cli(f"fit -w w --quantiles 0,0.1,0.5,1 {paths}", data)
    assert ran.values == pytest.approx([1, 1.9, 5.5, 10])


def test_a_misspelt_path_is_wrong_usage_though_one_column_fails(cli):
    assert cli("fit -m gamma --get shap", "a,b\n1,-1\n2,3\n").status == 2
    assert cli("fit -m gamma --get shape", "a,b\n1,-1\n2,3\n").status == 3


def test_another_tool_s_name_for_a_family_gets_the_right_suggestion(cli):
    assert "Did you mean 'gaussian'" in cli("fit -m normal", "1\n2\n").err
