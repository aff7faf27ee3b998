"""Each row's bounds, from range cells, pairs of columns and conditions."""

import pickle

import numpy as np
import pytest
from numpy import inf, nan

from mlfit.errors import InputError, UsageError
from mlfit.reading.columns.column import Ranging
from mlfit.reading.dataset import Dataset
from mlfit.reading.options import Hints, ReadOptions
from mlfit.reading.source_reader import Request


@pytest.fixture
def bounds(tmp_path):
    def bounds(data, name, ranging, **options):
        paths = []
        for at, text in enumerate([data] if isinstance(data, str) else data):
            paths.append(tmp_path / f"{at}.csv")
            paths[-1].write_text(text)
        reading = ReadOptions(ranges=ranging.cells, **options)
        with Dataset(paths, reading, [], Hints((name,))) as dataset:
            ends = dataset.ends(dataset.find(name), ranging)
            assert [each.name for each in ends] == [name, name]
            assert dataset.profiles(ends)[ends[0]].numeric
            chunks = [pickle.loads(each) for each in dataset.scan(Request(ends), pickle.dumps, 2)]
        bounds.notices = dataset.notices
        return np.vstack([np.column_stack([rows.numbers[end] for end in ends]) for rows in chunks])

    return bounds


CELLS = Ranging(cells=True)


@pytest.mark.parametrize(
    ("data", "name", "ranging", "expected"),
    [
        (
            "x\n<0.5\n<= 1\n≤2\n>4\n>=5\n",
            "x",
            CELLS,
            [[-inf, 0.5], [-inf, 1], [-inf, 2], [4, inf], [5, inf]],
        ),
        (
            "x\n10..20\n10..\n..20\nNA\n3\n",
            "x",
            CELLS,
            [[10, 20], [10, inf], [-inf, 20], [nan, nan], [3, 3]],
        ),
        ("x\n1\n2\n3\n-2..-1\n", "x", CELLS, [[1, 1], [2, 2], [3, 3], [-2, -1]]),
        ("k;x\na;<0,5\nb;1,5..2,25\n", "x", CELLS, [[-inf, 0.5], [1.5, 2.25]]),
        ("x\n>4 ms\n1..2 ms\n3 ms\n", "x", CELLS, [[4, inf], [1, 2], [3, 3]]),
        (
            "x\n<3\n>3\n<=3\n1..2\n",
            "x",
            Ranging(True, whole=True),
            [[-inf, 2], [4, inf], [-inf, 3], [1, 2]],
        ),
        (
            "a,b,k\n1,2,u\n,2,u\n1,,u\n,,u\n3,3,u\n",
            "a..b",
            Ranging(),
            [[1, 2], [-inf, 2], [1, inf], [nan, nan], [3, 3]],
        ),
        ("a,b\n1,2\n,4\n", "log2(a)..log2(b)", Ranging(), [[0, 1], [-inf, 2]]),
        (
            "t,s\n1,0\n2,1\n3,\n,0\n",
            "t",
            Ranging(censored=["s=0"]),
            [[1, inf], [2, 2], [nan, nan], [nan, nan]],
        ),
        ("t,s\n1,\n2,x\n", "t", Ranging(left_censored=["s="]), [[-inf, 1], [2, 2]]),
        (
            "t,s\n1,0\n8,0\n8,1\n",
            "log2(t)",
            Ranging(censored=["s=0", "t>=8"]),
            [[0, 0], [3, inf], [3, 3]],
        ),
        ("t\n<1\n5\n100\n", "t", Ranging(True, ["t>=100"]), [[-inf, 1], [5, 5], [100, inf]]),
        (["t,s\n1,1\n", "s,t\n0,2\n"], "t", Ranging(censored=["s=0"]), [[1, 1], [2, inf]]),
    ],
)
def test_bounds(bounds, data, name, ranging, expected):
    np.testing.assert_array_equal(bounds(data, name, ranging), expected)
    assert "condition-unmatched" not in [each.code for each in bounds.notices]


def test_both_ends_are_converted(bounds):
    found = bounds("x\n1..2 s\n500ms..1s\n7\n", "x", CELLS, unit=("ms",))
    assert found.tolist() == [[1000, 2000], [500, 1000], [7, 7]]


def test_a_skipped_cell_is_not_an_open_end(bounds):
    found = bounds("a,b\n1,2\n1,oops\n2,3\n", "a..b", Ranging(), skip_bad=True)
    np.testing.assert_array_equal(found, [[1, 2], [nan, nan], [2, 3]])


@pytest.mark.parametrize(
    ("data", "name", "ranging", "says"),
    [
        ("x\n1\n5..2\n3\n", "x", CELLS, "line 3.*backwards"),
        ("a,b\n1,2\n5,2\n", "a..b", Ranging(), "line 3.*backwards"),
        ("x\n1\n1...5\n3\n", "x", CELLS, "line 3"),
        ("x\n1\n<5 kg\n3\n", "x", CELLS, "line 3.*--unit .kg"),
        ("x\n1\n<5\n3\n", "x", Ranging(), "line 3.*--ranges"),
        ("x\n1\n5\n", "x", Ranging(False, ["x>=5"], ["x<=5"]), "line 3.*both"),
    ],
)
def test_faults(bounds, data, name, ranging, says):
    with pytest.raises(InputError, match=says):
        bounds(data, name, ranging)


def test_a_condition_that_matches_no_row_gets_a_note(bounds):
    bounds("t,s\n1,alive\n2,alive\n", "t", Ranging(censored=["s=Alive"]))
    (note,) = bounds.notices
    assert note.is_note
    assert "--censored 's=Alive'" in note.message
    assert "'alive'" in note.message


def test_a_pair_of_columns_is_not_plain_numbers(tmp_path):
    (tmp_path / "data").write_text("a,b\n1,2\n")
    with Dataset([tmp_path / "data"], ReadOptions(), [], Hints()) as dataset:
        pair = dataset.find("a..b")
        assert pair.is_range
        assert dataset.condition_columns(["b>1", "a=1"]) == list(pair.parts[::-1])
        with pytest.raises(UsageError, match="one family of one column"):
            list(dataset.scan(Request([pair]), len, 1))


@pytest.mark.parametrize("first", ["<2", "< 2", "1..2", ">=2"])
def test_a_first_row_that_is_a_range_is_data(cli, first):
    ran = cli("fit --ranges --get n --get censored", f"{first}\n3\n4\n7\n")
    assert (ran.values, ran.err) == ([4, 1], "")
