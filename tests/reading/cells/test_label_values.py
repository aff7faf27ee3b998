"""Booleans and timestamps are one label in any spelling."""

import json

import pytest

pytestmark = pytest.mark.usefixtures("folder")
ROWS = [(True, 1, 1), (True, 1, 2), (False, 2, 4), (True, 2, 8), (False, 1, 6)]
SHEET = "ok,day,x\n" + "".join(
    f"{str(ok).upper()},2024-01-0{d} 00:00:00,{x}\n" for ok, d, x in ROWS
)
LINES = "".join(json.dumps({"ok": ok, "day": f"2024-01-0{d}", "x": x}) + "\n" for ok, d, x in ROWS)


@pytest.mark.parametrize("data", [SHEET, LINES])
@pytest.mark.parametrize(
    ("where", "n"), [("ok!=False", 3), ("day=2024-01-01T00:00", 3), ("day!=2024-01-01", 2)]
)
def test_where_matches_by_value(cli, data, where, n):
    assert cli(f"fit -c x --where {where} --strict --get n", data).values == [n]


def test_zones_are_compared_as_instants(cli):
    text = "t,x\n2024-01-01T01:00+01:00,1\n2024-01-01T01:00Z,2\n2024-01-01 00:00,4\n"
    assert cli("fit -c x --where t=2024-01-01T00:00Z --get mean", text).values == [1]


def test_paths_match_by_value(cli):
    assert cli("fit -c ok --strict --get p[True]", SHEET).values == [0.6]
    assert cli("regress -y x -x ok --get coef[ok=True]", LINES).values == [pytest.approx(-4 / 3)]


def test_formats_share_their_groups_but_one_file_keeps_its_spellings(cli, folder):
    (folder / "a.csv").write_text(SHEET)
    (folder / "b.jsonl").write_text(LINES)
    assert cli("fit a.csv b.jsonl -c x -g day --get n").values == [6, 4]
    assert cli("fit a.csv b.jsonl -c ok --get levels").values == [2]
    assert cli("fit -c ok --get levels", "ok,x\ntrue,1\nTRUE,2\n").values == [2]


@pytest.mark.parametrize("fit", ["fit -c ok -g day", "regress -y x -x ok", "classify -y ok -x x"])
def test_saved_models_match_by_value(cli, fit):
    cli(f"{fit} --save a.json", SHEET)
    cli(f"{fit} --save b.json", LINES)
    losses = [cli("score a.json --strict --get loss", each).values for each in (SHEET, LINES)]
    assert losses[0] == losses[1]
    assert cli("merge a.json b.json -f csv").out == cli("merge a.json a.json -f csv").out != ""


@pytest.mark.parametrize("options", ["-g day", "-m markov"])
def test_check_matches_by_value(cli, options):
    cli(f"fit -c ok {options} --save a.json", SHEET)
    cli(f"fit -c ok {options} --save b.json", LINES)
    expected = cli("check a.json -f csv", SHEET)
    assert cli("check a.json -f csv", LINES) == cli("check a.json --from b.json -f csv") == expected


def test_an_exclusion_that_matches_nothing_in_any_file_gets_a_note(cli, folder):
    (folder / "a.csv").write_text("k,x\na,1\nb,3\n")
    (folder / "b.csv").write_text("k,x\na,1\nc,3\n")
    ran = cli("fit a.csv b.csv -c x --where k!=*_mean --strict --get n")
    assert (ran.values, ran.err.count("dropped nothing")) == ([4], 1)
    assert cli("fit a.csv b.csv -c x --where k!=c --get n").err == ""
