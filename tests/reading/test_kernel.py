"""The kernel is only a quicker way to the same bits, so the path without it is its oracle."""

import json
import random
import struct

import numpy as np
import pyarrow as pa
import pytest

import mlfit
from mlfit.core.numerics.double_double import decimal_units
from mlfit.kernel import kernel
from mlfit.reading.cells.parsed import split
from mlfit.reading.text import lines

pytestmark = pytest.mark.skipif(not kernel(), reason="the kernel is not built, or is turned off")

STRAYS = [
    *["", "", " ", "NA", "n/a", "None", "nan", "-nan", "nan(1)", "inf", "1e999", "1e-400", "-0"],
    *["+4", "+-4", " 5 ", "\t6", "5.", ".5", ".", "-", "1e", "1e+", "1E5", "1D+3", "−2", "0x10"],
    *["error", "1,000", "1.2.3", "12 ms", "<3", "1..4", "100", "100.0", "1e2", "-999", "é", 'a"b'],
]
LABELS = ["a", "b", " a", "north", "Total", "é", "1", "01", "", "NA", "a label of some length"]
OPTIONS = [
    *["", "-c x", "-c x,y -g k", "-c k", "-c x -m categorical", "-c y -w 2", "-c x+y"],
    *["-c y --where x!=100", "-c x --where x=100", "-c x --where 'x>0'", "-c x --where k=a"],
    *["-c x --unit ms", "-c x --na -999 --na error", "-c x -g x", "-c x --ranges --interval wald"],
]


def any_number(chance):
    digits = "".join(chance.choices("0123456789", k=chance.randint(1, 21)))
    point = chance.randint(0, len(digits))
    return chance.choice(
        [
            f"{chance.gauss(0, 100):.{chance.randint(0, 9)}f}",
            repr(chance.gauss(0, 1) * 10.0 ** chance.randint(-12, 20)),
            f"{digits[:point]}.{digits[point:]}",
            f"-{digits}e{chance.randint(-30, 25)}",
            halfway(chance),
        ]
    )


def halfway(chance):
    """At, or a last digit from, the point midway between two doubles."""
    places = chance.randint(0, 3)
    whole = (2**53 + 2 * chance.getrandbits(52) + 1) * 5**places + chance.randint(-1, 1)
    return f"{whole}e-{places}"


def any_table(chance):
    delimiter, places = chance.choice(",,;\t|"), chance.randint(0, 6)
    stray_share, quoted_share = chance.choice([0, 0.01, 0.05]), chance.choice([0, 0, 0.3])
    point, is_long = chance.choice(".,") if delimiter == ";" else ".", chance.random() < 0.2
    strays = chance.sample(STRAYS, 3)

    def number():
        if chance.random() < stray_share:
            return chance.choice(strays)
        value = chance.gauss(100, 30)
        return (repr(value) if is_long else f"{value:.{places}f}").replace(".", point)

    def written(cell):
        needs_quotes = delimiter in cell or chance.random() < quoted_share
        return '"' + cell.replace('"', '""') + '"' if needs_quotes else cell

    rows = [
        [number(), number(), chance.choice(LABELS)] for _ in range(chance.choice([5, 150, 400]))
    ]
    oddities = [[""], ["", "", ""], ["x", "y", "k"], ["y", "x", "k"], ["1", "2"], ["p", "q", "r"]]
    oddities += [["error", "error", "a"], ["1", "2", "two\nlines"], ["1", "2", "a", ""]]
    if chance.random() < 0.4:
        rows.insert(chance.randrange(len(rows)), chance.choice(oddities))
    end = chance.choice(["\n", "\r\n", "\r"])
    return "".join(delimiter.join(map(written, row)) + end for row in [["x", "y", "k"], *rows])


def test_numbers_are_rounded_as_python_rounds_them():
    chance, read = random.Random(1), 0
    for _ in range(20_000):
        cell = any_number(chance)
        (value,) = split(f"{cell}\n".encode(), 1, 1, {0: "."}, ",", False)[0][0].values
        if value == value:
            read += 1
            assert struct.pack("d", value) == struct.pack("d", float(cell)), cell
    assert read > 15_000


@pytest.mark.parametrize("seed", range(80))
def test_the_output_is_the_same_without_it(cli, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(lines, "SPAN_BYTES", chance.choice([1500, 1 << 20]))
    text = any_table(chance)
    line = f"fit {chance.choice(OPTIONS)} {chance.choice(['', '--skip-bad'])} -f json"
    quick = cli(f"{line} -j 2", text)
    monkeypatch.setenv("MLFIT_NO_KERNEL", "1")
    assert quick == cli(f"{line} -j 1", text)


def any_objects(chance):
    values = ["1", "-0", "2.50", "1e3", "null", "true", '"a"', '""', '"é b"', '"1,5"', "12345.678"]
    odd = ['"\\n"', '"\\u00e9"', "[1,{}]", '{"c":4}', '{"c":4,"c":5}', "NaN", "1e999", "01", "1."]
    odd += ["nul", '"\\x"', "[1,]", '"a\tb"', "+1", "-", "0.123456789012345678901234", "1 2"]
    kinds = {key: chance.sample(values, chance.choice([1, 1, 3])) for key in ("x", "k", "z")}
    kinds["x"] = chance.choice([kinds["x"], values[:5]])
    share, gap = chance.choice([0, 0.003, 0.02]), chance.choice(["", " "])

    def member(key):
        value = chance.choice(odd if chance.random() < share else kinds.get(key, values[:5]))
        return f'"{key}":{gap}' + (f'{{"c":{value}}}' if key == "b" else value)

    def line():
        keys = chance.sample(["x", "k", "z", "b"], chance.choice([4, 4, 3]))
        keys += [chance.choice(["x", "b", "b.c"])] * (chance.random() < share)
        return "{" + f",{gap}".join(map(member, keys)) + "}\n"

    return "".join(line() for _ in range(chance.choice([5, 120])))


@pytest.mark.parametrize("seed", range(80))
def test_json_lines_are_the_same_without_it(cli, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(lines, "SPAN_BYTES", chance.choice([1500, 1 << 20]))
    text, options = any_objects(chance), ["-c x", "-c b.c -g k", "-c k", "-c x --where k=a", ""]
    line = f"fit {chance.choice(options)} {chance.choice(['', '--skip-bad'])} -f json"
    quick = cli(line, text)
    monkeypatch.setenv("MLFIT_NO_KERNEL", "1")
    assert quick == cli(line, text)


def test_singles_are_the_same_without_it(monkeypatch):
    chance = np.random.default_rng(1)
    x = (chance.normal(size=50_000) * 10.0 ** chance.integers(-7, 9, 50_000)).astype(np.float32)
    x = np.concatenate([x, np.float32(2) ** np.arange(-20, 30), np.float32([0, 0.1, np.nan])])
    rows = pa.table({"x": pa.array(x.astype(np.float32), mask=chance.random(len(x)) < 0.01)})
    model = mlfit.fit([1.0, 2.0, 4.0])
    quick = mlfit.predict(model, rows.rename_columns(["1"]))["log_density"]
    monkeypatch.setenv("MLFIT_NO_KERNEL", "1")
    assert quick.equals(mlfit.predict(model, rows.rename_columns(["1"]))["log_density"])


@pytest.mark.parametrize("seed", range(40))
def test_decimal_units_are_the_same_without_it(monkeypatch, quiet_numpy, seed):
    chance = np.random.default_rng(seed)
    runs = [
        np.round(chance.normal(size=size) * 10.0 ** chance.integers(-9, 16), chance.integers(20))
        for size in chance.choice([0, 1, 2, 50, 300], chance.integers(1, 80))
    ]
    largest = np.array([np.abs(each).max(initial=0) for each in runs])
    arguments = np.concatenate(runs), np.array([len(each) for each in runs]), largest
    quick = decimal_units(*arguments)
    monkeypatch.setenv("MLFIT_NO_KERNEL", "1")
    assert [*map(bytes, quick)] == [*map(bytes, decimal_units(*arguments))]


def test_many_labels_keep_their_order_and_identity():
    labels = [f"{each * 7919 % 5003:x}" * (1 + each % 5) for each in range(30_000)]
    data = "".join(f"{each}\n" for each in labels).encode()
    coded = split(data, len(labels), 1, {0: "labels"}, ",", False)[0][0]
    assert coded.texts == list(dict.fromkeys(labels))
    assert np.take(coded.texts, coded.indices).tolist() == labels


@pytest.mark.parametrize(
    "data", [b"1,2", b"1\n", b"1,2,3\n", b"1,2\n3,4\n", b'"1,2\n', b'"1"x,2\n', b'1,"a""b"\n']
)
def test_it_gives_up_on_what_is_not_plainly_one_row_of_two_cells(data):
    assert split(data, 1, 2, {0: ".", 1: "labels"}, ",", True) is None


def test_clean_text_never_imports_pyarrow(shell, folder):
    script = (
        "import sys; from mlfit.cli.main import run; "
        "run('fit samples/penguins.csv -c 6 -g 1 --where year=2007 --get n'.split()); "
        "print('pyarrow' in sys.modules)"
    )
    assert shell(f"python -c {json.dumps(script)}").out.endswith("\nFalse\n")


def test_the_version_says_whether_it_is_in_use(shell):
    ran = shell("mlfit --version; MLFIT_NO_KERNEL=1 mlfit --version")
    assert [line.split()[2] for line in ran.out.splitlines()] == ["(with", "(without"]
