import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("folder")


def test_shards_with_different_groups_merge_to_one_fit(cli, folder):
    header, *rows = (folder / "samples/penguins.csv").read_text().splitlines(keepends=True)
    fit = "fit -c body_mass_g,sex -g island"
    cli(f"{fit} --save a.json", "".join([header, *rows[:200]]))
    cli(f"{fit} --save b.json", "".join([header, *rows[200:]]))
    merged = cli("merge a.json b.json -f json").results
    for got, expected in zip(
        merged, cli(f"{fit} samples/penguins.csv -f json").results, strict=True
    ):
        assert all(got[field] == expected[field] for field in ("columns", "group", "n", "missing"))
        assert got["statistics"] == pytest.approx(expected["statistics"], rel=1e-12)


def test_what_needs_the_rows_again_is_null(cli):
    cli("classify samples/iris.csv -y Species --save c.json")
    assert cli("merge c.json c.json --get n --get accuracy").values == [300, None]


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ("-c Speed", "-c Run", "columns"),
        ("-c Speed", "-c Speed -m gamma", "gamma"),
        ("-c Speed", "-c Speed --where Expt=1", "--where"),
        ("-c Speed -m weibull", "-c Speed -m weibull", "fixed-size summary"),
    ],
)
def test_unlike_models_are_refused_by_name(cli, first, second, reason):
    cli(f"fit samples/morley.csv {first} --save a.json")
    cli(f"fit samples/morley.csv {second} --save b.json")
    ran = cli("merge a.json b.json")
    assert ran.status == 3
    assert reason in ran.err
    assert ".json" in ran.err


def test_only_save_may_replace_a_shard(cli):
    cli("fit --save a.json", "1\n2\n")
    assert cli("merge a.json a.json -o a.json").status == 2
    assert cli("merge a.json a.json --save a.json").status == 0
    assert cli("show a.json --get n").values == [4]


def test_merging_rankings_warns_that_only_the_winner_is_merged(cli):
    cli("compare -m gaussian,exponential --save a.json", "x\n10\n11\n13\n")
    assert "came first" in cli("merge a.json a.json").err


def test_inputs_in_another_order_are_refused_with_the_remedy(cli):
    rows = "1,2,3\n2,1,5\n4,4,4\n3,7,1\n"
    cli("regress -y y --save a.json", "y,a,b\n" + rows)
    cli("regress -y y --save b.json", "y,b,a\n" + rows)
    assert "Name them with -x" in cli("merge a.json b.json").err


@pytest.mark.parametrize(
    "line",
    [
        "fit -c x -m gamma",
        "fit -c x -m beta",
        "fit -c x,y -m multivariate",
        "fit -c c -m markov",
        "regress -y y -x x,c",
        "regress -y y -x c,x --no-intercept",
        "classify -y c -x x",
        "classify -y c -x x -m lda",
        "classify -y c -x x -m naive",
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_shard_too_small_to_fit_still_merges(cli, folder, line, order):
    header = "x,y,c\n"
    shards = [".3,1,a\n", ".1,2,b\n.5,7,a\n.2,3,a\n.9,4,b\n.7,4,b\n.6,1,a\n"][::order]
    for at, rows in enumerate(shards):
        (folder / f"{at}.json").write_text(cli(f"{line} -f json", header + rows).out)
    merged, whole = (
        {name: entry["estimate"] for name, entry in ran.result["parameters"].items()}
        for ran in (
            cli("merge 0.json 1.json -f json"),
            cli(f"{line} -f json", header + "".join(shards)),
        )
    )
    assert merged
    assert merged == pytest.approx(whole)


def test_a_group_with_a_rejected_row_keeps_no_summary(cli, folder):
    (folder / "a.json").write_text(cli("fit -m gamma -f json", "x\n1\n2\n-3\n").out)
    assert "cannot be merged" in cli("merge a.json a.json").err


def test_merges_at_the_same_time_lose_nothing_and_leave_nothing(cli, folder, shell):
    cli("fit --save m.json", "1\n2\n3\n")
    shell(
        "cp m.json t.json; for i in 1 2 3 4; do"
        " mlfit merge t.json m.json --save t.json & done; wait"
    )
    assert cli("show t.json --get n").values == [15]
    assert not list(folder.glob(".mlfit*"))


def test_the_same_shard_twice_is_a_warning(cli, folder):
    for name, rows in {"a": "1\n2\n4\n", "b": "1\n2\n5\n"}.items():
        cli(f"fit --save {name}.json", rows)
    cli("fit --level 0.9 --save copy.json", "1\n2\n4\n")
    assert cli("merge a.json b.json --strict").status == 0
    for again in "a.json", "copy.json":
        ran = cli(f"merge a.json b.json {again} --get n")
        assert ran.values == [9]
        assert f"{again}: the same shard was given twice" in ran.err


@pytest.mark.parametrize(
    "line",
    [
        "fit -c x",
        "fit -c k",
        "fit -c k -m markov",
        "regress -y x -x z,k",
        "classify -y k -x x -m lda",
    ],
)
def test_shards_whose_days_come_and_go_in_other_spellings_merge_to_one_fit(cli, line):
    random, whole = np.random.default_rng(0), "day,x,z,k\n"
    for shard, days in enumerate([(3, 1), (2,), (4, 1), (5, 2, 3), (1,)]):
        rows = "".join(
            f"2026-01-0{day},{random.normal()},{random.normal()},{label}\n"
            for day in days
            for label in random.permutation(["true", "false"] * 3)
        )
        whole += rows
        if shard in (2, 4):
            rows = rows.upper().replace("-01,", "-01T00:00,")
        cli(f"{line} -g day --save {shard}.json", "day,x,z,k\n" + rows)
    merged = cli("merge 0.json 1.json 2.json 3.json 4.json -f json").results
    for got, expected in zip(merged, cli(f"{line} -g day -f json", whole).results, strict=True):
        assert (got["group"], got["n"]) == (expected["group"], expected["n"])
        for name, entry in expected["parameters"].items():
            assert got["parameters"][name]["estimate"] == pytest.approx(entry["estimate"])
