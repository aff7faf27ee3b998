"""Pairs of options whose answer can be had another way."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

pytestmark = pytest.mark.usefixtures("folder")


@pytest.fixture
def rows(folder):
    draw, n = np.random.default_rng(3), 60
    x, g = draw.normal(size=n), np.resize(list("abc"), n)
    table = pd.DataFrame({"x": x, "g": g, "w": draw.uniform(0.1, 0.9, n), "half": 0.5})
    table["y"] = x + draw.normal(size=n) * np.where(g == "a", 8, 0.5) + (g == "b")
    table["hit"], table["k"] = 1 * (draw.random(n) < 0.5 + x / 5), draw.binomial(10, 0.5, n)
    table["far"], table["cut"] = 1 + draw.pareto(0.4, n), 1 * (np.arange(n) % 9 == 0)
    table["two"] = draw.normal(np.resize([0, 8], n))
    table["series"] = lfilter([1], [1, -0.9], draw.normal(size=n))
    table.to_csv("d.csv", index=False)
    return table


def test_a_binomial_keeps_within_its_bound(cli, rows):
    line = "fit d.csv -c k -m binomial --fix trials=10 --bound p=0..0.2 --get p"
    assert cli(line).values == pytest.approx([0.2])


def test_a_laplace_regression_refuses_a_bound(cli, rows):
    assert cli("regress d.csv -x x -y y -m laplace --bound scale=0.1..5").status == 2


def test_a_mixture_s_bound_stays_with_its_component(cli, rows):
    ran = cli("fit d.csv -c two -m mixture --bound mean[2]=-1..1 --get mean[2]")
    assert ran.values == pytest.approx([rows.two[::2].mean()], abs=1e-3)


def test_the_deviance_leaves_firth_s_penalty_out(cli, rows):
    line = "regress d.csv -x x -y hit -m binomial --prior jeffreys"
    deviance, height = cli(f"{line} --get deviance --get log_likelihood").values
    assert deviance == pytest.approx(-2 * height)


def test_the_deviance_takes_precisions_as_given(cli, rows):
    line = np.polyfit(rows.x, rows.y, 1, w=rows.w**0.5)
    expected = rows.w @ (rows.y - np.polyval(line, rows.x)) ** 2
    assert cli("regress d.csv -x x -y y -w w --get deviance").values == pytest.approx([expected])


def test_a_censored_pareto_s_minimum_is_its_least_exact_value(cli, rows):
    least = rows.far[rows.cut == 0].min()
    shape = (rows.cut == 0).sum() / np.log(np.maximum(rows.far / least, 1)).sum()
    ran = cli("fit d.csv -c far -m pareto --censored cut=1 --get minimum --get shape")
    assert ran.values == pytest.approx([least, shape], rel=1e-5)


def test_a_term_s_bootstrap_test_is_the_same_from_any_baseline(cli, rows):
    line = "regress d.csv -y y -x g --interval bootstrap --trials 200 --get term_p_value[g]"
    first, second = (cli(f"{line} --baseline g={each}").values for each in "ab")
    assert first == pytest.approx(second, rel=1e-6)


def test_a_saved_fit_s_derived_interval_is_widened_as_a_fresh_one_s(cli, rows):
    asked = "--derive m=2*mean --get m.upper --get m.widening"
    cli("fit d.csv -c series --save m.json")
    fresh = cli(f"fit d.csv -c series {asked}").values
    assert fresh[1] > 2
    assert cli(f"show m.json {asked}").values[0] == pytest.approx(fresh[0], rel=0.05)


def test_a_derived_model_takes_another_derivation(cli, rows):
    cli("fit d.csv -c g --save a.json")
    cli("show a.json --derive r=p[a]/p[b] --save b.json")
    first, second = (cli(f"show {each}.json --derive s=p[a]/p[c] --get s.upper") for each in "ab")
    assert first.values == pytest.approx(second.values)


def test_simulate_counts_rows_and_not_precisions(cli, rows):
    cli("fit d.csv -c y -w half --save m.json")
    assert cli("simulate --from m.json --trials 10 --get n").values == [len(rows)]


def test_a_binomial_s_trials_may_be_a_constant_formula(cli):
    line = "simulate -m binomial --let trials=10 -p p=0.3 -n 10 --trials 500 --seed 1"
    assert cli(f"{line} --get p.ml.mean").values == pytest.approx([0.3], abs=0.01)


def test_new_rows_may_have_a_column_named_like_a_parameter(cli, rows):
    cli("regress d.csv -y y -x x --let variance=v*exp(b*x) --start v=1,b=0 --save m.json")
    assert len(cli("predict m.json", "x,b\n1,2\n").rows) == 1


def test_a_parameter_inside_floor_is_refused(cli, rows):
    ran = cli("regress d.csv -y y --formula a*floor(x/s) --start a=1,s=2")
    assert (ran.status, "floor()" in ran.err) == (2, True)


def test_a_serial_variance_has_no_upper_end_where_rho_reaches_one(cli):
    line = "fit --serial --get rho.upper --get variance.upper"
    assert cli(line, "y\n1\n2.5\n2\n4\n3.5\n5\n").values == [1, None]


@pytest.mark.parametrize(
    ("cells", "option", "mean"),
    [
        ("1 3 -999", "--na=-999", 2),
        ("1.200 800", "--thousands .", 1000),
        ("1s 2ms", "--unit ms", 501),
    ],
)
def test_matched_numbers_obey_the_reading_options(cli, cells, option, mean):
    text = "id;msg\n" + "".join(f"1;v={each}\n" for each in cells.split())
    ran = cli(f"""fit -c 'match(msg,"v=(.+)")' -m gaussian {option} --get mean""", text)
    assert ran.values == [mean]


def test_a_bare_date_with_its_hour_is_no_epoch_time(cli):
    ran = cli("fit -c x -g day(t)", "t,x\n2024030700,1\n2024030812,2\n")
    assert (ran.status, "two ways" in ran.err) == (3, True)


def test_a_bad_time_counts_once_for_all_its_uses(cli):
    text = "t,x\n2024-03-07,1\n2024-03-07,2\nsoon,3\n"
    assert "1 bad cell" in cli("fit -c x -g day(t),month(t) --skip-bad", text).err
