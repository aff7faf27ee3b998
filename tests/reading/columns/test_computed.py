"""Formulas, label() and products as columns."""

import csv
import io
import math

import numpy as np
import pytest

from mlfit.reading.dataset import Dataset
from mlfit.reading.options import Hints, ReadOptions

TABLE = "a,b,sex,it's,f(x)\n1,4,M,7,0\n2,6,F,7,0\n4,,M,8,3\n8,2,,8,3\n"


@pytest.mark.parametrize(
    ("spec", "means"),
    [
        ("log2(a)", {"log2(a)": 1.5}),
        ("a+b,a", {"a+b": 23 / 3, "a": 3.75}),
        ("max(a,b),it's,f(x)", {"max(a,b)": 6, "it's": 7.5, "f(x)": 1.5}),
        ("a:b", {"a:b": 32 / 3}),
        ("b^0", {"b^0": 1}),
        ("`1`*2", {"`1`*2": 7.5}),
        ("sex=='M'", {"sex=='M'": 2 / 3}),
        ("a*(sex!='M')", {"a*(sex!='M')": 2 / 3}),
    ],
)
def test_a_formula_is_a_column(read, spec, means):
    found = read(TABLE, f'-m gaussian -c "{spec}"')
    assert found.columns == pytest.approx(means)


def test_label_takes_numbers_as_labels(read):
    found = read("k\n1\n2\nNA\n2\n", "-c 'label(k)'")
    assert (found.columns, found.missing) == ({"label(k)": {"1": 1, "2": 2}}, {"label(k)": 1})


def test_groups_and_weights_may_be_computed(cli):
    ran = cli("fit -f json -c a -g 'a>2' -w 'a-1'", "a\n1\n2\n2\n3\n4\n")
    assert [each["n"] for each in ran.results] == [2, 5]
    means = [each["parameters"]["mean"]["estimate"] for each in ran.results]
    assert means == pytest.approx([2, 3.6])


def test_a_value_outside_the_domain_is_a_bad_cell(read, refusal):
    data = "x\n1\n0\n4\n-1\n"
    assert "line 3" in refusal(data, "-c 'log(x)'")
    skipped = read(data, "-c 'log2(x)' --skip-bad")
    assert (skipped.columns, skipped.missing) == ({"log2(x)": 1}, {"log2(x)": 2})
    assert read(data, "-c 'log2(x)' --where 'x>0'").columns == {"log2(x)": 1}


@pytest.mark.parametrize(
    ("spec", "status", "says"),
    [
        ("unit-price", 3, "no column 'unit-price'"),
        ("the price", 3, "no column 'the price'"),
        ("1+2", 3, "no column '1+2'"),
        ("log(prise)", 3, "Did you mean 'price'"),
        ("price+tax", 3, "no column 'tax'"),
        ("lg(price)", 2, "no function 'lg'"),
        ("price:kind", 2, "holds labels"),
    ],
)
def test_what_is_no_column(refusal, spec, status, says):
    assert says in refusal("price,unit_price,kind\n1,2,a\n3,4,b\n", f"-c '{spec}'", status)


def test_files_are_matched_by_the_names_inside(cli, folder):
    (folder / "one.csv").write_text("a,b\n5,1\n7,1\n")
    (folder / "two.csv").write_text("b,a\n1,10\n")
    assert float(cli("fit one.csv two.csv -c a-b --get mean").out) == pytest.approx(19 / 3)


def test_names_inside_settle_a_header():
    hints = Hints(("max(a,`2 b`),lo..hi,u:label(v),sex=='M'",))
    assert all(hints.names_one_of([name]) for name in ("a", "2 b", "lo", "hi", "u", "v", "sex"))
    assert not hints.names_one_of(["max", "label", "M"])


def test_a_formula_of_rounded_whole_numbers_warns(read):
    data = "a,b\n1700000000000000001,1700000000000000301\n1800000000000000001,1800000000000000901\n"
    assert "lost-digits" in read(data, "-c b-a").warnings


def test_a_saved_regression_computes_its_columns_again(cli, folder):
    speed, dist = [1, 2, 4, 9], [3, 11, 50, 240]
    data = "speed,dist\n" + "".join(f"{x},{y}\n" for x, y in zip(speed, dist, strict=True))
    assert cli("regress -y 'log(dist)' -x 'log(speed)' --save m.json", data).status == 0
    (row,) = csv.DictReader(io.StringIO(cli("predict m.json -f csv", "speed\n3\n").out))
    line = np.polyfit(np.log(speed), np.log(dist), 1)
    assert float(row["predicted"]) == pytest.approx(np.polyval(line, math.log(3)))


def test_default_inputs_leave_out_what_a_formula_reads(cli):
    ran = cli("regress -f json -y 'log(y)'", "x,y\n1,2\n2,5\n3,7\n4,20\n")
    assert ran.results[0]["columns"] == ["x"]


def test_labels_as_inputs(cli):
    data = "code,y\n1,10\n1,12\n2,30\n2,32\n3,0\n3,2\n"
    assert float(cli("regress -y y -x 'label(code)' --get sse", data).out) == pytest.approx(6)


def test_factors(tmp_path):
    (tmp_path / "data").write_text(TABLE)
    with Dataset([tmp_path / "data"], ReadOptions(), [], Hints()) as dataset:
        terms = dataset.factors("1-2,sex:log(a):label(b)")
        names = [[each.name for each in term] for term in terms]
        assert names == [["a"], ["b"], ["sex", "log(a)", "label(b)"]]
        assert [each.kind for each in dataset.profiles(terms[2]).values()] == [
            "text",
            "number",
            "text",
        ]
        assert [each.name for each in dataset.find("a*(sex=='M')+a").parts] == ["a", "sex"]


def test_an_unnamed_array_holds_what_the_formulas_read():
    def opened():
        return Dataset(np.ones((3, 1)), ReadOptions(), [], Hints())

    with opened() as dataset:
        dataset.name_by_position(["log(speed)"], [], computed=["log(speed)"])
        assert list(dataset.header) == ["speed"]
    with opened() as dataset:
        dataset.name_by_position(["CO-2"], [])
        assert list(dataset.header) == ["CO-2"]
