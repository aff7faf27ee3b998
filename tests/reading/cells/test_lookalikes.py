"""Numbers in other spellings, and text that looks like numbers."""

import pytest

from mlfit.reading.formats.table import Table


def column(*cells):
    return "k;x\n" + "".join(f"a;{cell}\n" for cell in cells)


@pytest.mark.parametrize(
    ("cells", "mean"),
    [
        (("1.0D+01", "2.0d1", "600D-1"), 30),
        (("12.50-", "2.50-", "3.00"), -4),
        (("1.234,50-", "0,50"), -617),
        (("5-", "7-", "3"), -3),
    ],
)
def test_fortran_exponents_and_a_trailing_minus_are_read(read, cells, mean):
    table = read(column(*cells), "-c x")
    assert (table.columns["x"], table.warnings) == (mean, [])


def test_parentheses_are_negative_where_nothing_else_is(read, refusal):
    table = read(column("$1,000.00", "($400.00)"), "-c x")
    assert (table.columns["x"], table.warnings) == (300, ["parentheses-negative"])
    assert read(column("4", "(1)", "6"), "-c x --na '(1)'").columns["x"] == 5
    assert "parentheses" in refusal(column("-4", "(1)", "6"), "-c x")


@pytest.mark.parametrize(
    "cell", ["–5.5", "1.2×10^3", "1.5 ± 0.2", "1.23(4)", "0.12-100", "12.5*", "1m30s", "1 1/2"]
)
def test_other_spellings_are_never_labels_in_silence(cli, refusal, cell):
    ran = cli("fit -c x --strict", column(cell, cell, cell))
    assert (ran.status, cell in ran.err) == (3, True)
    assert cli("fit -c x -m categorical --strict", column(cell, cell)).status == 0
    assert "--na" not in refusal(column(1, 2, 3, cell), "-c x")


@pytest.mark.parametrize("cell", ["3D6", "0x1F2", "10-20", "24/7"])
def test_codes_and_bands_are_still_labels(cli, cell):
    assert cli("fit -c x --strict --get model", column(cell, cell)).out == "categorical\n"


@pytest.mark.parametrize(
    "cells", [("192.168.100.200", "172.217.168.238"), ("1.2.3", "1.100.200", "2.0.1")]
)
def test_addresses_and_versions_are_labels(read, cells):
    table = read(column(*cells), "-c x")
    assert (table.columns["x"], table.warnings) == (dict.fromkeys(cells, 1), [])


def test_billions_are_not_addresses(read):
    assert read(column("1.234.567.890", "2.000.000.000"), "-c x").columns["x"] == 1617283945


@pytest.mark.parametrize("cell", ["<0.5", ">= 460", "10..20", "≤3", ">5 ms"])
def test_a_range_is_never_advised_away(refusal, cell):
    error = refusal(column(1, 2, "lost", cell, 3), "-c x")
    assert "is a range" in error
    assert [word for word in error.split() if word.startswith("--")] == ["--ranges"]


@pytest.mark.parametrize("options", ["", "--decimal ,"])
def test_typed_numbers_are_not_guessed_at(read, monkeypatch, options):
    monkeypatch.setattr(Table, "has_typed_numbers", lambda *_: True)
    for last, mean in ("700", 234.526333333), ("1.234,5", 412.693):
        table = read(column("1.234", "2.345", last), f"-c x {options}")
        assert (table.columns["x"], table.warnings) == (mean, [])


@pytest.mark.parametrize(("sign", "n"), [(">=", 20), (">", 19), ("<", 20), ("<=", 21), ("=", 1)])
def test_where_compares_long_whole_numbers_exactly(cli, parquet, sign, n):
    ids = [17 * 10**17 + each for each in range(10, 50)]
    text = "id,x\n" + "".join(f"{each},1\n" for each in ids)
    for data in text, parquet({"id": ids, "x": [1] * 40}):
        assert cli(f"fit -c x --where 'id{sign}{ids[20]}' --get n", data).values == [n]


@pytest.mark.parametrize("command", ["regress -y x", "fit -c id", "regress -y x -x id -g g"])
def test_lost_digits_warn_only_where_they_show(cli, command):
    def errors(step):
        apart = 10**15 * ("-g" in command)
        rows = (
            f"{17 * 10**17 + i * step + i % 2 * apart},{i + i % 3},{i % 2}\n" for i in range(800)
        )
        return cli(command, "id,x,g\n" + "".join(rows)).err

    assert errors(1).count("digits") == 1
    assert "digits" not in errors(10**9 + 1)
