"""Input that is read without looking at every cell, held to what looking at each one gives."""

import json
from statistics import fmean

import pytest

from mlfit.reading.text import lines

MEASUREMENTS = [f"{90 + each / 16}" for each in range(400) if each != 160]


@pytest.fixture(autouse=True, params=["", "1"], ids=["kernel", "no-kernel"])
def _small_chunks_both_ways(request, monkeypatch):
    monkeypatch.setattr(lines, "SPAN_BYTES", 4000)
    if request.param:
        monkeypatch.setenv("MLFIT_NO_KERNEL", "1")


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("cells", "equal"),
    [
        (["100.0", "1e2", " 100.00", "n/a", ""], 3),
        (["100", "100.0"], 1),
        (["100.000000000000000001", "0100"], 0),
    ],
)
def test_equality_among_measurements_goes_by_the_digits(cli, cells, equal):
    text = "a,b\n" + "".join(f"{cell},1\n" for cell in cells + MEASUREMENTS)
    ran = cli("fit -c b --where a!=100 --get n", text)
    assert ran.values == [len(cells + MEASUREMENTS) - equal]


@pytest.mark.parametrize("word", ["n/a", "error"])
@pytest.mark.parametrize(("header", "status"), [("Na,Cl", 0), ("Cl,Na", 3), ("K,Mg", 3)])
def test_stray_words_hide_no_header(cli, word, header, status):
    rows = [f"{word if at % 50 == 9 else cell},{at}" for at, cell in enumerate(MEASUREMENTS * 3)]
    rows[700:700] = [header, "1,2"]
    ran = cli("fit -c Na,Cl --skip-bad", "\n".join(["Na,Cl", *rows]))
    assert ran.status == status
    assert "line 702" in ran.err


def test_nan_with_a_payload_is_a_bad_cell(cli):
    assert "line 4" in cli("fit -c x", "x\n1\n2\nnan(1)\n3\n").err


def test_a_dotted_key_may_be_flat_or_nested_in_any_row(cli):
    shapes = [
        lambda at: {"m": {"a": {"b": at}}},
        lambda at: {"m.a": {"b": at}},
        lambda at: {"m.a.b": at},
    ]
    rows = [shapes[at // 400](at) for at in range(1200)] + [{"m": None}, {"m": {}}, {"m": 1}]
    ran = cli("fit -c m.a.b --get mean --get n --get missing", json_lines(rows))
    assert ran.values == [fmean(range(1200)), 1200, 3]


@pytest.mark.parametrize("late", ["-0", "1.0", '"1"', "true", "null", "9" * 25])
def test_json_whole_numbers_are_labels_as_they_were_typed(cli, late):
    cells = ["0", "1", "-7"] * 400 + [late]
    text = "".join(f'{{"k":{cell},"x":{at}}}\n' for at, cell in enumerate(cells))
    table = "k,x\n" + "".join(f"{cell.replace('null', '')},{at}\n" for at, cell in enumerate(cells))
    for options in "-g k", "--where k=1":
        line = f"fit -c x {options} --get n --get mean -f csv"
        assert cli(line, text).out == cli(line, table).out != ""


def test_a_total_may_sum_fortran_numbers(cli):
    text = "k,x\na,1D+3\nb,2D+3\nTotal,3000\nc,6\n"
    assert cli("fit -c x --get n", text).values == [3]
