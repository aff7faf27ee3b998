"""predict, score and sample."""

import math

import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

pytestmark = pytest.mark.usefixtures("folder")

GROUPED = "g,k,x,y\na,u,1,1\na,v,2,3\na,u,3,2\na,v,4,6\nb,u,1,9\nb,v,2,7\nb,u,3,8\nb,v,4,1\n"


def test_prediction_intervals_agree_with_statsmodels(cli):
    oracle = smf.ols("NOx ~ E + I(E**2)", pd.read_csv("samples/ethanol.csv")).fit()
    expected = oracle.get_prediction(pd.DataFrame({"E": [0.9]})).summary_frame(alpha=0.2).iloc[0]
    cli("regress samples/ethanol.csv -y NOx -x E --degree 2 --save m.json")
    (row,) = cli("predict m.json --level 0.8", "e\n0.9\n").rows
    assert [float(row[name]) for name in ("predicted", "lower", "upper")] == pytest.approx(
        expected[["mean", "obs_ci_lower", "obs_ci_upper"]].tolist()
    )


def test_every_row_keeps_its_place_and_its_text(cli):
    cli("regress -y y -g g --save m.json", GROUPED)
    ran = cli(
        "predict m.json", 'id,g,k,x\n007,b,u,1\n"x, y",a,u,1\n=1,new,u,1\nd,a,new,1\ne,a,u,\n'
    )
    assert [row["id"] for row in ran.rows] == ["007", "x, y", "'=1", "d", "e"]
    assert [row["predicted"] and round(float(row["predicted"]), 6) for row in ran.rows] == [
        10.25,
        0.5,
        "",
        "",
        "",
    ]
    assert "no prediction for 2 complete rows" in ran.err


def test_rows_written_in_pieces_are_the_rows_written_at_once(cli, monkeypatch):
    cli("classify -y g -x x,y -m lda --save m.json", GROUPED)
    new = 'id,x,y\n007,1,9\n"x, y",1,1\n=1,2,\n"two\nlines",4,8\n,3,2\n'
    at_once = cli("predict m.json", new)
    monkeypatch.setattr("mlfit.tasks.predict._ROWS_WRITTEN_AT_ONCE", 2)
    assert cli("predict m.json", new) == at_once
    assert at_once.status == 0 and "'=1,2,," in at_once.out


def test_several_columns_each_get_a_density(cli):
    cli("fit samples/iris.csv -c 1,Species --save m.json")
    row = cli("predict m.json samples/iris.csv").rows[0]
    assert float(row["log_density[Species]"]) == pytest.approx(math.log(1 / 3))
    assert "log_density[Sepal.Length]" in row


def test_a_chain_is_followed_across_chunks(cli, monkeypatch):
    data = "s\n" + "a\nb\nb\n" * 30_000
    log_likelihood = cli("fit -c s -m markov --save m.json --get log_likelihood", data).values[0]
    monkeypatch.setattr("mlfit.reading.text.lines.SPAN_BYTES", 20_000)
    assert cli("score m.json --get loss", data).values == pytest.approx([-log_likelihood])
    densities = [row["log_density"] for row in cli("predict m.json", data).rows]
    assert [at for at, each in enumerate(densities) if not each] == [0]


def test_a_failed_predict_leaves_no_file(cli, folder):
    cli("fit -c x --save m.json", GROUPED)
    assert cli("predict m.json -o out.csv", "x\n1\n2\noops\n3\n").status == 3
    assert sorted(each.name for each in folder.iterdir()) == ["m.json", "samples"]


def test_score_reuses_the_model_s_filter_unless_given_another(cli):
    cli("fit samples/morley.csv -c Speed --where Expt=1 --save m.json")
    sizes = [
        cli(f"score m.json samples/morley.csv --get n {again}").values
        for again in ("", "--where 'Expt>1'", "--where ''")
    ]
    assert sizes == [[20], [80], [100]]


def test_score_does_not_pass_over_what_the_model_never_saw(cli):
    cli("regress -y y -g g --save m.json", GROUPED)
    new_label = cli("score m.json --get n --get missing", "g,k,x,y\na,u,1,1\na,w,1,1\nb,u,1,1\n")
    assert new_label.values == [1, 1, 1, 0]
    assert "never saw" in new_label.err
    assert cli("score m.json", "g,k,x,y\na,u,1,1\nc,u,1,1\n").status == 3


def test_an_impossible_row_fails_a_gate(cli):
    cli("fit -c k --save m.json", GROUPED)
    assert cli("score m.json --require 'mean_loss<100'", "k\nu\nw\n").status == 1


def test_samples_follow_the_groups_and_repeat_with_a_seed(cli):
    expected = cli(
        "fit samples/penguins.csv -c body_mass_g -g species --save m.json --get mean"
    ).values
    drawn = cli("sample m.json -n 34200 --seed 1").out
    assert (
        drawn
        == cli("sample m.json -n 34200 --seed 1 -j 1").out
        != cli("sample m.json -n 34200 --seed 2").out
    )
    assert cli("fit -g species --get mean", drawn).values == pytest.approx(expected, rel=0.01)
    assert cli("fit -g species --get n", drawn).values == pytest.approx(
        [15100, 6800, 12300], rel=0.04
    )


def test_a_regression_cannot_be_sampled(cli):
    cli("regress -y y --save m.json", GROUPED)
    ran = cli("sample m.json -n 1")
    assert (ran.status, ran.out) == (3, "")


@pytest.mark.parametrize("command", ["score", "check"])
def test_the_model_s_labels_decide_whether_none_is_one(cli, command):
    cli(
        "fit -c kids -m categorical --save text.json",
        "kids\nNone\n1\n2\n" + "3+\n" * 5,
    )
    new = "kids\nNone\nNone\nNone\n1\n2\n"
    assert cli(f"{command} text.json --get n --get missing --strict", new).values == [5, 0]
    cli("fit -c kids -m categorical --save numbers.json", "kids\nNone\n1\n2\n2\n")
    assert cli(f"{command} numbers.json --get n --get missing", new).values == [2, 3]


@pytest.mark.parametrize("other", ["US", "1"])
def test_a_group_called_na_finds_its_model_among_any_new_rows(cli, other):
    cli("fit -c x -g g --save m.json", f"x,g\n1,NA\n2,NA\n5,{other}\n7,{other}\n")
    for rows in ("3,NA\n", "3,NA\n3,1\n3,1\n"):
        assert float(cli("predict m.json", "x,g\n" + rows).rows[0]["log_density"]) == (
            pytest.approx(stats.norm.logpdf(3, 1.5, 0.5))
        )


def test_a_complete_row_where_the_model_is_undefined_warns(cli):
    cli("regress -y y --formula 'a*log(z)' --start a=1 --save m.json", "z,y\n1,0.1\n2,1\n4,2\n")
    ran = cli("predict m.json", "z,y\n-1,1\n2,2\n,3\n")
    assert [bool(row["predicted"]) for row in ran.rows] == [False, True, False]
    assert "no prediction for 1 complete row" in ran.err


def test_predict_says_that_it_drops_a_later_file_s_extra_columns(cli, folder):
    cli("fit -c x --save m.json", "x\n1\n2\n")
    (folder / "a.csv").write_text("x\n1\n")
    assert "left out 1 column" in cli("predict m.json a.csv -", "x,note\n2,b\n").err


def test_sample_says_that_a_failed_column_is_empty(cli, folder):
    (folder / "m.json").write_text(cli("fit -m gamma -f json", "a,b\n1,-1\n2,3\n").out)
    assert "b has no fit" in cli("sample m.json -n 1").err


def test_a_model_s_weights_can_be_done_without(cli):
    cli("fit -c x -w w --save m.json", "x,w\n1,2\n2,3\n")
    assert "-w ''" in cli("score m.json", "x,k\n1,a\n").err
    assert cli("score m.json -w '' --get n", "x,k\n1,a\n").values == [1]
