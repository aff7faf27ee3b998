"""Periods, dates in --where, and regular expressions."""

import datetime as dt
import re

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.usefixtures("folder")

PERIODS = {
    "minute": lambda t: t.strftime("%Y-%m-%d %H:%M"),
    "hour": lambda t: t.strftime("%Y-%m-%d %H:00"),
    "day": lambda t: t.strftime("%Y-%m-%d"),
    "week": lambda t: (t - dt.timedelta(t.weekday())).strftime("%Y-%m-%d"),
    "month": lambda t: t.strftime("%Y-%m"),
}
EAST = dt.timezone(dt.timedelta(hours=5, minutes=30))
SPELLINGS = {
    "iso": lambda t: t.replace(tzinfo=None).isoformat(),
    "offset": lambda t: t.astimezone(EAST).isoformat(),
    "nanoseconds": lambda t: t.strftime("%Y-%m-%dT%H:%M:%S.%f123Z"),
    "mixed": lambda t: str(t.astimezone(EAST) if t.second % 2 else t.replace(tzinfo=None)),
    "logging": lambda t: t.strftime('"%Y-%m-%d %H:%M:%S,123"'),
    "go": lambda t: t.strftime("%Y-%m-%d %H:%M:%S +0000 UTC"),
    "slashes": lambda t: t.strftime("%Y/%m/%d %H:%M"),
    "basic": lambda t: t.strftime("%Y%m%dT%H%M%SZ"),
    "access log": lambda t: t.astimezone(EAST).strftime("[%d/%b/%Y:%H:%M:%S %z]"),
    "mail": lambda t: t.strftime('"%a, %d %b %Y %H:%M:%S GMT"'),
    "day first": lambda t: t.strftime("%d.%m.%Y %H:%M"),
    "month first": lambda t: t.strftime("%m/%d/%Y %I:%M:%S %p"),
    "seconds": lambda t: str(int(t.timestamp())),
    "fractions": lambda t: f"{t.timestamp() + 0.25:.2f}",
    "milliseconds": lambda t: f"{int(t.timestamp())}999",
    "billionths": lambda t: f"{int(t.timestamp())}999999999",
}


@pytest.fixture
def random():
    return np.random.default_rng(3)


@pytest.fixture
def times(random):
    seconds = random.integers(1_700_000_000, 1_712_000_000, 60).tolist()
    return [dt.datetime.fromtimestamp(each, dt.timezone.utc) for each in seconds]


def log(cells):
    return "ts,x\n" + "".join(f"{each},{at}\n" for at, each in enumerate(cells))


def counted(ran):
    assert ran.status == 0, ran.err
    return [(list(row.values())[1], int(row["n"])) for row in ran.rows]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_period_of_each_spelling_is_as_datetime_has_it(cli, times, spelling):
    text = log(map(SPELLINGS[spelling], times))
    for unit, label in PERIODS.items():
        wanted = sorted(pd.Series(map(label, times)).value_counts().items())
        assert counted(cli(f"fit -c x -g '{unit}(ts)' --get n -f csv", text)) == wanted
    limit = dt.datetime(2024, 1, 15, 11, tzinfo=dt.timezone.utc)
    ran = cli("fit -c x --where 'ts>=2024-01-15T12:00+01:00' --get n", text)
    assert ran.values == [sum(each >= limit for each in times)]


def test_parquet_times_and_those_before_1970(cli):
    stamps = pd.to_datetime(["1969-12-31 23:30", "1970-01-01 01:30", None]).tz_localize("CET")
    pd.DataFrame({"ts": stamps, "x": [1, 2, 3]}).to_parquet("t.parquet")
    found = cli("fit t.parquet -c x -g 'hour(ts)' -f json").results
    assert [each["group"]["hour(ts)"] for each in found] == [
        "1969-12-31 22:00",
        "1970-01-01 00:00",
        None,
    ]


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("01/02/2024", "two ways"),
        ("1/2/24", "two ways"),
        ("2023-02-29", "no date"),
        ("2024-01-01 25:00", "no date"),
        ("soon", "no date"),
        ("60001", "floor("),
    ],
)
@pytest.mark.parametrize("option", ["-g 'day(ts)'", "--where 'ts<2030-01-01'"])
def test_a_cell_that_is_no_time_is_named(cli, cell, words, option):
    text = log(["2024-01-01", "2024-01-01", cell])
    ran = cli(f"fit -c x {option} --get n", text)
    assert ran.status == 3
    assert all(each in ran.err for each in ("line 4", cell, words))
    assert cli(f"fit -c x {option} --skip-bad --get n", text).status == 3 * (words == "two ways")


def test_a_missing_time_has_no_label_and_passes_no_ordering(cli):
    text = log(["2024-01-01", "", "NA", "2024-01-02"])
    assert cli("fit -c x -g 'month(ts)' --get n", text).values == [2, 2]
    assert cli("fit -c x --where 'ts<2030-01-01' --get n", text).values == [2]
    assert cli("fit -c x --where 'day(ts)>2024-01-01' --get mean", text).values == [3]
    assert cli("fit -c x --where 'month(ts)=2024-01' --get n", text).values == [2]


def test_folders_of_other_dates_are_not_opened(cli, folder):
    for day, text in ("2024-01-09", b"\0\1\2"), ("2024-01-10", b"x\n1\n3\n"):
        (folder / f"logs/day={day}").mkdir(parents=True)
        (folder / f"logs/day={day}/a.csv").write_bytes(text)
    assert cli("fit logs -c x --where 'day>2024-01-09' --get mean").values == [2]


def test_a_model_by_period_and_pattern_applies_to_new_rows(cli):
    text = "ts,path,x\n" + "".join(f"2024-01-0{1 + i % 2},/a{i % 3},{i}\n" for i in range(24))
    cli("""fit -c x -g 'day(ts),match(path,"a(\\d)")' --where 'path!~2' --save m.json""", text)
    assert cli("score m.json --get n", text).values == [4] * 4


@pytest.mark.parametrize("pattern", ["^/api", "[13]$", "(?i)API/(a|b)", "x=1", r"\d{2,3}", "^$"])
@pytest.mark.parametrize("labels", [5, 5000])
def test_patterns_agree_with_re(cli, random, pattern, labels):
    stems = ["/api/a", "/API/b?x=", "/static/api", "(é"]
    paths = ["", *(f"{stems[each % 4]}{each}" for each in random.integers(labels, size=400))]
    found = [re.search(pattern, each) for each in paths]
    for sign in "~", "!~":
        ran = cli(["fit", "-c", "x", "--where", f"ts{sign}{pattern}", "--get", "n"], log(paths))
        wanted = sum(bool(each) == (sign == "~") for each in found)
        assert ran.values == [wanted] if wanted else "no rows pass" in ran.err
    parts = pd.Series([each[each.re.groups and 1] for each in found if each and each[0]], dtype=str)
    line = ["fit", "-c", "x", "-g", f'match(ts, "{pattern}")', "--get", "n", "-f", "csv"]
    groups = dict(counted(cli(line, log(paths))))
    assert groups.pop("") == len(paths) - len(parts)
    assert groups == parts.value_counts().to_dict()


def test_a_match_may_be_read_as_numbers(cli):
    text = log(["took 12 ms", "took 14 ms", "idle"])
    line = """fit -c 'match(ts,"took (\\S+)")' -m gaussian --get mean --get missing"""
    assert cli(line, text).values == [13, 1]
    assert "line 3" in cli(line, text.replace("14", "long")).err


@pytest.mark.parametrize(
    "option",
    [
        "--where 'ts~(a'",
        "--where 'ts~(?=a)'",
        "--where 'ts>01/02/2024'",
        """-g 'match(ts,"a)(b")'""",
        "-g 'match(ts)'",
        "-w 'day(ts)'",
    ],
)
def test_a_bad_expression_is_wrong_usage(cli, option):
    ran = cli(f"fit -c x {option}", log(["2024-01-01"]))
    assert ran.status == 2
    assert "ts" in ran.err


def test_a_pattern_that_backtracks_elsewhere_ends(cli):
    assert cli("fit -c x --where 'ts!~^(a+)+$' --get n", log(["a" * 5000 + "b"] * 2)).values == [2]


def test_floor_rounds_down(cli):
    found = cli("fit -c x -g 'floor(ts/10)' --get n -f csv", log(np.array([-1, 0, 9, 100, 20])))
    assert counted(found) == [("-1", 1), ("0", 2), ("2", 1), ("10", 1)]
