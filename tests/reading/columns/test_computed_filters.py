"""--where on a formula."""

import shlex

import pytest

ROWS = "a,b,g\n1,5,x\n2,2,y\n4,1,x\n8,,z\n"


@pytest.mark.parametrize(
    ("conditions", "kept"),
    [
        (["a-b>0"], [4]),
        (["a+b!=6"], [2, 4, 8]),
        (["(a>1)*(b>1)=1"], [2]),
        (["`a`*`b`<5"], [2, 4]),
        (["(g=='y')+(g=='z')=1"], [2, 8]),
        (["log(a-1)>0", "a>1"], [4, 8]),
    ],
)
def test_rows_are_kept_by_a_formula(cli, folder, conditions, kept):
    (folder / "t.csv").write_text(ROWS)
    where = shlex.join(word for each in conditions for word in ("--where", each))
    ran = cli(f"fit t.csv t.csv -c a -m exponential {where} --save m.json --get n --get rate")
    assert ran.values == pytest.approx([2 * len(kept), len(kept) / sum(kept)])
    assert cli("score m.json t.csv --get n").values == [len(kept)]


def test_a_name_wins_over_a_formula(cli):
    assert cli("fit -c a --where 'a-b>1' --get mean", "a-b,a,b\n1,5,1\n2,1,5\n").values == [1]


def test_the_advice_for_two_columns(cli):
    assert "'a-b>0'" in cli("fit -c a --where 'a>b'", ROWS).err
